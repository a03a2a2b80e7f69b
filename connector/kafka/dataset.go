package kafka

import (
	"cmp"
	"net"
	"net/url"

	"github.com/weirstream/weir/operator"
)

// datasets names topics by the first of the brokers.
func (c Cluster) datasets(written bool, topics ...string) (datasets []operator.Dataset) {
	if len(c.Brokers) == 0 {
		return nil // the typecheck has reported it
	}
	broker := url.URL{Host: c.Brokers[0]}
	namespace := "kafka://" + net.JoinHostPort(broker.Hostname(), cmp.Or(broker.Port(), "9092"))
	for _, topic := range topics {
		datasets = append(datasets, operator.Dataset{Namespace: namespace, Name: topic, Written: written})
	}
	return datasets
}
