// Package http connects pipelines to the web: [Read] is an endpoint that clients post
// rows to, [Poll] fetches rows from a URL, and [Write] posts rows to one.
package http

import (
	"time"
)

const (
	defaultTimeout = 30 * time.Second
	keyHeader      = "Idempotency-Key"
)
