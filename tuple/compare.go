package tuple

import (
	"bytes"
	"cmp"
	"math"
)

// Compare orders row i of a against row j of b, which has the same type, as SQL
// sorts them: nulls last, NaN above every number, lists and structs element by
// element.
func Compare(a *Vector, i int, b *Vector, j int) int {
	if aNull, bNull := a.IsNull(i), b.IsNull(j); aNull || bNull {
		return compareBools(aNull, bNull)
	}
	switch a.Type.Layout() {
	case LayoutBools:
		return compareBools(a.Bools[i], b.Bools[j])
	case LayoutInts:
		return cmp.Compare(a.Ints[i], b.Ints[j])
	case LayoutFloats:
		return compareFloats(a.Floats[i], b.Floats[j])
	case LayoutDecimals:
		return a.Decimals[i].Cmp(b.Decimals[j])
	case LayoutBytes:
		return bytes.Compare(a.BytesAt(i), b.BytesAt(j))
	case LayoutList:
		aLen, bLen := a.Offsets[i+1]-a.Offsets[i], b.Offsets[j+1]-b.Offsets[j]
		for k := range min(aLen, bLen) {
			if order := Compare(a.Children[0], a.Offsets[i]+k, b.Children[0], b.Offsets[j]+k); order != 0 {
				return order
			}
		}
		return cmp.Compare(aLen, bLen)
	default:
		for k, field := range a.Children {
			if order := Compare(field, i, b.Children[k], j); order != 0 {
				return order
			}
		}
		return 0
	}
}

// compareFloats orders floats as SQL does: NaN equals itself and lies above
// every number.
func compareFloats(a, b float64) int {
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	default:
		return compareBools(math.IsNaN(a), math.IsNaN(b))
	}
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}
