// Package lsm keeps records of bytes in order of their keys, in files that never change.
//
// A [Tree] is a list of [Run]s, the oldest first. A run is sorted, and is cut into [Segment]s.
// A segment is pages of records, each with a checksum, and then an index of the pages and a Bloom
// filter. A newer run's record replaces, deletes or adds to an older one's of the same key.
// Runs of like size are merged in the background.
//
// A segment starts out in a temporary file. A checkpoint copies it to the state store, and is then
// just a list of runs, so the same bytes serve as spill file and as checkpoint.
//
// A record may start with some times, one for each of its tree's clocks. The index has the least
// of each page, by which [Tree.TakeEarliest] finds the records that come due without a second index.
//
// docs/checkpoint-format.md describes the bytes.
package lsm
