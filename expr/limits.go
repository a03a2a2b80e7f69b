package expr

import "github.com/weirstream/weir/internal/sql/syntax"

// Limits on expressions and on the values they make.
const (
	// MaxNesting is how deep operators, calls and brackets may lie in one another.
	MaxNesting = syntax.MaxNesting
	// MaxTerms is how many operations and operands an expression may have.
	MaxTerms = syntax.MaxTerms
	// MaxGrowth is how many bytes repeat, lpad, replace and the like may add to a value.
	MaxGrowth = 1 << 20
	// MaxValue is how many bytes a value may take, on the way to a result too, unless its row takes half as many.
	MaxValue = 32 << 20
	// MaxRange is how many elements range and generate_series may make.
	MaxRange = 100_000
	// MaxLag is how many rows back lag may look.
	MaxLag = 1000
	// MaxEditLength is how many characters each text given to levenshtein or a Jaro similarity may have.
	MaxEditLength = 10_000
)
