package expr

import (
	"errors"
	"fmt"
	"math"

	"github.com/weirstream/weir/tuple"
)

func listDistanceFunctions() []function {
	return []function{
		define("list_dot_product list_inner_product array_dot_product array_inner_product", "The sum of the products of the elements.", ofTwoVectors(dotProduct)),
		define("list_distance array_distance", "The Euclidean distance.", ofTwoVectors(euclideanDistance)),
		define("list_cosine_similarity array_cosine_similarity", "The cosine of the angle between the two.", ofTwoVectors(cosineSimilarity)),
		define("list_cosine_distance array_cosine_distance", "One minus that cosine.",
			ofTwoVectors(func(a, b []float64) float64 { return 1 - cosineSimilarity(a, b) })),
	}
}

// ofTwoVectors is the form of a measure of two lists of numbers, which must have one length and no null.
func ofTwoVectors(measure func(a, b []float64) float64) form {
	return takes(someFloats, someFloats).gives(tuple.Float, func(r *row) error {
		var vectors [2][]float64
		for k := range vectors {
			elements, first, last := r.list(k)
			for i := first; i < last && len(elements.Nulls) > 0; i++ {
				if elements.IsNull(i) {
					return errors.New("an element is null")
				}
			}
			vectors[k] = elements.Floats[first:last]
		}
		if len(vectors[0]) != len(vectors[1]) {
			return fmt.Errorf("the lists have %d and %d elements", len(vectors[0]), len(vectors[1]))
		}
		return r.putFloat(measure(vectors[0], vectors[1]))
	})
}

func dotProduct(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func euclideanDistance(a, b []float64) float64 {
	var squares float64
	for i, x := range a {
		squares += (x - b[i]) * (x - b[i])
	}
	return math.Sqrt(squares)
}

func cosineSimilarity(a, b []float64) float64 {
	return max(-1, min(1, dotProduct(a, b)/math.Sqrt(dotProduct(a, a)*dotProduct(b, b))))
}
