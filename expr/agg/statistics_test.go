package agg_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/tuple"
)

// requireClose holds a float result, wherever the rows are cut in two, to a number or to JSON text.
func requireClose(t *testing.T, sql expr.SQL, rows *tuple.Batch, want string, tolerance float64) {
	t.Helper()
	for cut := range rows.Len + 1 {
		got, _, _ := strings.Cut(resultOf(t, sql, rows, cut), " ")
		a, errA := strconv.ParseFloat(got, 64)
		b, errB := strconv.ParseFloat(want, 64)
		if got != want && (errA != nil || errB != nil || math.Abs(a-b) > tolerance*max(1, math.Abs(b))) {
			t.Fatalf("%s over %v, merged after %d: got %s, want %s", sql, rows.Columns[0].Ints, cut, got, want)
		}
	}
}

// The results are DuckDB's, over no value, one, four equal ones, and 3, 1, 3 and 8.
func TestStatisticsAgreeWithDuckDB(t *testing.T) {
	inputs := [][]string{{"null"}, {"1"}, {"2", "2", "2", "2"}, {"3", "null", "1", "3", "8"}}
	for sql, want := range map[expr.SQL]string{
		"sem(x)":                       `null 0.0 0.0 1.2930100540985752`,
		"skewness(x)":                  `null null "NaN" 1.380236620564502`,
		"kurtosis(x)":                  `null null null 2.602498034762861`,
		"kurtosis_pop(x)":              `null null null -0.8530002620316184`,
		"entropy(x)":                   `0.0 0.0 0.0 1.5`,
		"mad(x)":                       `null 0.0 0.0 1.0`,
		"product(x)":                   `null 1.0 16.0 72.0`,
		"geomean(x)":                   `null 1.0 2.0 2.9129506302439405`,
		"fsum(x)":                      `null 1.0 8.0 15.0`,
		"favg(x)":                      `null 1.0 2.0 3.75`,
		"corr(x * x % 5, x)":           `null "NaN" "NaN" 0.6139601294045423`,
		"covar_pop(x * x % 5, x)":      `null 0.0 0.0 2.0625`,
		"covar_samp(x * x % 5, x)":     `null null 0.0 2.75`,
		"regr_avgx(x * x % 5, x)":      `null 1.0 2.0 3.75`,
		"regr_avgy(x * x % 5, x)":      `null 1.0 4.0 3.25`,
		"regr_count(x * x % 5, x)":     `0 1 4 4`,
		"regr_intercept(x * x % 5, x)": `null null null 2.093457943925234`,
		"regr_r2(x * x % 5, x)":        `null null null 0.37694704049844224`,
		"regr_slope(x * x % 5, x)":     `null "NaN" "NaN" 0.308411214953271`,
		"regr_sxx(x * x % 5, x)":       `null 0.0 0.0 26.75`,
		"regr_sxy(x * x % 5, x)":       `null 0.0 0.0 8.25`,
		"regr_syy(x * x % 5, x)":       `null 0.0 0.0 6.75`,
		"weighted_avg(x * x % 5, x)":   `null 1.0 4.0 3.8`,
		"regr_r2(1, x)":                `null null null 1.0`,
		"corr(1, x)":                   `null "NaN" "NaN" "NaN"`,
		"regr_intercept(x, 1)":         `null null null null`,
	} {
		for i, result := range strings.Fields(want) {
			requireClose(t, sql, columnOf(t, "int", inputs[i]), result, 1e-13)
		}
	}
}

// The model takes two passes over small numbers. The aggregates get them with a billion added,
// where sums of powers would leave no digit right.
func TestStatisticsLoseNoDigitsFarFromZero(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		column, xs, ys := tuple.NewVector(tuple.Int), []float64{}, []float64{}
		for i := range 4 + random.Int64N(30) {
			x := i + random.Int64N(50)*random.Int64N(3)
			column.Ints, xs, ys = append(column.Ints, x+1e9), append(xs, float64(x)), append(ys, float64(x*x%17))
		}
		n, dx, dy := float64(len(xs)), centred(xs), centred(ys)
		sxx, syy, sxy := sumOfProducts(dx, dx), sumOfProducts(dy, dy), sumOfProducts(dx, dy)
		const y = "(x - 1000000000) * (x - 1000000000) % 17 + 1000000000"
		for sql, want := range map[expr.SQL]float64{
			"sem(x)":                   math.Sqrt(sxx) / n,
			"skewness(x)":              n / (n - 1) / (n - 2) * sumOfProducts(dx, dx, dx) / math.Pow(sxx/(n-1), 1.5),
			"kurtosis_pop(x)":          n*sumOfProducts(dx, dx, dx, dx)/sxx/sxx - 3,
			"corr(" + y + ", x)":       sxy / math.Sqrt(sxx*syy),
			"covar_samp(" + y + ", x)": sxy / (n - 1),
			"regr_slope(" + y + ", x)": sxy / sxx,
			"regr_r2(" + y + ", x)":    sxy * sxy / sxx / syy,
		} {
			requireClose(t, sql, batchOf(t, column), strconv.FormatFloat(want, 'g', -1, 64), 1e-5)
		}
	}
}

func centred(values []float64) []float64 {
	mean, distances := sumOfProducts(values)/float64(len(values)), slices.Clone(values)
	for i := range distances {
		distances[i] -= mean
	}
	return distances
}

func sumOfProducts(columns ...[]float64) (sum float64) {
	for i := range columns[0] {
		product := 1.0
		for _, column := range columns {
			product *= column[i]
		}
		sum += product
	}
	return sum
}
