// Package plan turns a graph of operators into a physical plan.
//
// It does no I/O of its own. It resolves a graph's names and sorts it, and then takes
// the operators in turn: typecheck runs one's check, a composite is expanded into its
// children, and place gives each step its partitions and the exchanges, sorts and
// staging that its needs call for. Last, prune finds the columns that are read.
package plan
