package nats

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"github.com/weirstream/weir/operator"
)

// dataset names a stream or subject by the first of the servers.
func (s Server) dataset(name string, written bool) []operator.Dataset {
	addresses, revealErr := s.URL.Reveal()
	first, _, _ := strings.Cut(addresses, ",")
	server, err := url.Parse(strings.TrimSpace(first))
	if revealErr != nil || err != nil {
		return nil // the typecheck has reported it
	}
	namespace := "nats://" + net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "4222"))
	return []operator.Dataset{{Namespace: namespace, Name: name, Written: written}}
}
