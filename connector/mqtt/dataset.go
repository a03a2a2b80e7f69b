package mqtt

import "github.com/weirstream/weir/operator"

// datasets names topics, or filters of them.
func (b Broker) datasets(written bool, topics ...string) (datasets []operator.Dataset) {
	e, err := b.endpoint()
	if err != nil {
		return nil // the typecheck has reported it
	}
	for _, topic := range topics {
		datasets = append(datasets, operator.Dataset{Namespace: "mqtt://" + e.address, Name: topic, Written: written})
	}
	return datasets
}
