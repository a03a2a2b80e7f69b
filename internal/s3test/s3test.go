// Package s3test gives tests a real S3 server, SeaweedFS, on the loopback address.
package s3test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"testing"
)

const (
	// EndpointVariable names a server that runs already, from the serve command.
	EndpointVariable = "WEIR_TEST_S3"

	bucket    = "weir"
	region    = "us-east-1"
	accessKey = "weir-test-key"
	secretKey = "weir-test-secret"
)

// Server is the endpoint of a server that has an empty bucket.
type Server string

// Start returns the server that [EndpointVariable] names, or else starts one that ends
// with the test, which takes a quarter of a minute. It puts the keys in the environment, for
// child processes too, so the test cannot be parallel, though its subtests can.
//
// If SeaweedFS is not installed the test is skipped, or in CI fails.
func Start(t testing.TB) Server {
	t.Helper()
	SetKeys(t)
	if endpoint := os.Getenv(EndpointVariable); endpoint != "" {
		return Server(endpoint)
	}
	server, stop, err := Launch(t.Context())
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return server
}

// SetKeys puts static keys in the environment, so that a client looks nowhere else for any.
func SetKeys(t testing.TB) {
	t.Setenv("AWS_ACCESS_KEY_ID", accessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	t.Setenv("AWS_SESSION_TOKEN", "")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

// URL returns that of a new, empty store, for s3.Open or --state.
func (s Server) URL() string {
	return fmt.Sprintf("s3://%s/%s?endpoint=%s&region=%s", bucket, rand.Text(), s, region)
}
