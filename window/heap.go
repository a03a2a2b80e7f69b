package window

// heap has its least item at place 0.
type heap[T interface{ Before(T) bool }] []T

func (h *heap[T]) push(item T) {
	*h = append(*h, item)
	items, at := *h, len(*h)-1
	for ; at > 0 && item.Before(items[(at-1)/2]); at = (at - 1) / 2 {
		items[at] = items[(at-1)/2]
	}
	items[at] = item
}

func (h *heap[T]) pop() T {
	items, n := *h, len(*h)-1
	least, last, at := items[0], items[n], 0
	for child := 1; child < n; at, child = child, 2*child+1 {
		if child+1 < n && items[child+1].Before(items[child]) {
			child++
		}
		if !items[child].Before(last) {
			break
		}
		items[at] = items[child]
	}
	items[at], *h = last, items[:n]
	return least
}
