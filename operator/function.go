package operator

// Function is a user's own function for expressions to call. Package expr makes
// scalar ones, and package expr/agg aggregates.
type Function interface {
	// FunctionName is what expressions call it, in lower case.
	FunctionName() string
}
