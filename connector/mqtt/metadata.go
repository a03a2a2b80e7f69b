package mqtt

import (
	"encoding/json"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/tuple"
)

var messages = connector.Messages[*packets.Publish]{
	Payload:  func(m *packets.Publish) ([]byte, bool) { return m.Payload, true },
	Position: func(m *packets.Publish) string { return m.Topic },
	Properties: []connector.Property[*packets.Publish]{
		{Name: "topic", Type: tuple.String, Append: func(column *tuple.Vector, m *packets.Publish) { column.AppendString(m.Topic) }},
		{Name: "properties", Type: tuple.JSON, Append: appendUserProperties},
		{Name: "retained", Type: tuple.Bool, Append: func(column *tuple.Vector, m *packets.Publish) {
			column.Bools = append(column.Bools, m.Retain)
		}},
		{Name: "qos", Type: tuple.Int, Append: func(column *tuple.Vector, m *packets.Publish) {
			column.Ints = append(column.Ints, int64(m.QoS))
		}},
	},
}

// appendUserProperties appends an object, in which a name that is repeated has its last value.
func appendUserProperties(column *tuple.Vector, m *packets.Publish) {
	properties := make(map[string]string, len(m.Properties.User))
	for _, property := range m.Properties.User {
		properties[property.Key] = property.Value
	}
	object, _ := json.Marshal(properties) // a map of strings cannot fail
	column.AppendBytes(object)
}
