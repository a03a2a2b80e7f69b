package http

import (
	"crypto/sha256"
	"fmt"
	"net/url"

	"github.com/weirstream/weir/operator"
)

// datasetAt gives only a fingerprint of the path, since that of a webhook is its password.
func datasetAt(address *url.URL, written bool) []operator.Dataset {
	if address == nil {
		return nil // the typecheck has reported it
	}
	sum := sha256.Sum256([]byte(address.Host + address.Path))
	return []operator.Dataset{{Namespace: address.Scheme + "://" + address.Host, Name: fmt.Sprintf("path-%x", sum[:3]), Written: written}}
}
