// Package expr compiles SQL scalar expressions to kernels that work on a batch
// at a time. DuckDB is the reference for syntax, names and results.
//
// [Compile] parses an expression and checks it against a [Scope]. The [Program]
// it returns is immutable; each goroutine runs it through an [Evaluator] of its
// own. A row for which the expression fails is reported in [Failures] and does
// not disturb the other rows.
//
// Inside, text becomes a syntax tree, the binder turns that into typed nodes and
// folds constants, and each node starts a step that owns its result vector. A
// step is told which rows to skip, which is why a branch not taken cannot fail.
package expr
