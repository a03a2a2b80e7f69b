// Package state holds what an operator remembers.
//
// The engine owns state: an operator declares it in its plan as a [Spec], and
// each instance binds a [Holder] to it. To the engine all state is rows. It asks
// a holder for them at a checkpoint or a restart, sorts keyed rows into key
// groups, and hands each new instance the rows that belong to its partition.
//
// [DeclareMap], [DeclareList] and [DeclareValue] give holders of Go values. A map spills to
// disk when memory is short. Any other layout
// that can be saved as batches can be a holder too.
package state
