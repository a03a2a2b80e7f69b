// Package tuple holds the data that flows through a pipeline.
//
// A [Schema] names and types the columns of a stream. Rows travel in a [Batch]:
// one [Vector] for each column, plus the rows' event times. Code that wants
// speed loops over a vector's slices. Code that wants one row at a time reads a
// [Row] through [Column] handles, or converts it to a Go struct with a [Codec].
package tuple
