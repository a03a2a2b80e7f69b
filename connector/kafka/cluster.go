// Package kafka reads and writes Kafka topics: [Read] and [Write].
package kafka

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple/suggest"
)

const (
	// requestRetries is how long the client repeats a request before the retrier hears of it.
	requestRetries = 2 * time.Second
	// shutdownTimeout is the longest that a shutdown waits for the brokers.
	shutdownTimeout = 3 * time.Second
)

// Cluster is the settings by which an operator reaches its brokers.
type Cluster struct {
	Brokers []string      `weir:"brokers,required" doc:"Some of the cluster's brokers, each as host:port."`
	TLS     connector.TLS `weir:"tls" doc:"Encrypts the connections, and checks the brokers' certificates."`
	SASL    *SASL         `weir:"sasl" doc:"Signs in with a user and a password."`
	connector.Retry
}

// SASL is the sasl setting.
type SASL struct {
	Mechanism Mechanism      `weir:"mechanism,required" doc:"How the password is proved. With plain it is sent as it is, so turn tls on."`
	User      string         `weir:"user,required" doc:"The user's name."`
	Password  setting.Secret `weir:"password,required" doc:"The user's password."`
}

// Mechanism names a SASL mechanism.
type Mechanism string

// The mechanisms.
const (
	Plain    Mechanism = "plain"
	SCRAM256 Mechanism = "scram-sha-256"
	SCRAM512 Mechanism = "scram-sha-512"
)

// Choices lists the mechanisms, for package setting.
func (Mechanism) Choices() []string {
	return []string{string(Plain), string(SCRAM256), string(SCRAM512)}
}

func (c Cluster) check(tc *operator.Typecheck) {
	if len(c.Brokers) == 0 {
		tc.Report("brokers", errors.New("name at least one"))
	}
	for i, broker := range c.Brokers {
		// The entry is not quoted, since a URL may hold a password.
		if broker == "" || strings.ContainsAny(broker, "/@, ") || kgo.ValidateOpts(kgo.SeedBrokers(broker)) != nil {
			tc.Report("brokers", fmt.Errorf("entry %d is not one host:port; list several as [a:9092, b:9092]", i+1))
		}
	}
	_, err := c.TLS.Client()
	tc.Report("tls", err)
	if c.SASL != nil {
		checkChoice(tc, "sasl.mechanism", string(c.SASL.Mechanism), c.SASL.Mechanism.Choices())
	}
}

// checkChoice is for configs made in Go, which package setting has not seen.
func checkChoice(tc *operator.Typecheck, name, value string, choices []string) {
	if !slices.Contains(choices, value) {
		tc.Report(name, suggest.Unknown("choice", value, choices))
	}
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func checkTopic(name string) error {
	if !topicName.MatchString(name) || name == "." || name == ".." {
		return fmt.Errorf("%q is not a topic's name, which is up to 249 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// newClient does not connect.
func (c Cluster) newClient(more ...kgo.Opt) (*kgo.Client, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...), kgo.ClientID("weir"), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(250 * time.Millisecond), kgo.RetryTimeoutFn(retryTimeout),
	}
	config, err := c.TLS.Client()
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	if config != nil {
		options = append(options, kgo.DialTLSConfig(config))
	}
	if c.SASL != nil {
		mechanism, err := c.SASL.mechanism()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return kgo.NewClient(append(options, more...)...)
}

// retryTimeout keeps the client from repeating an EndTxn by itself. The first copy
// could otherwise arrive late, and commit half of the next transaction.
func retryTimeout(key int16) time.Duration {
	if key == kmsg.EndTxn.Int16() {
		return time.Nanosecond
	}
	return requestRetries
}

func (s *SASL) mechanism() (sasl.Mechanism, error) {
	password, err := s.Password.Reveal()
	switch s.Mechanism {
	case SCRAM256:
		return scram.Auth{User: s.User, Pass: password}.AsSha256Mechanism(), err
	case SCRAM512:
		return scram.Auth{User: s.User, Pass: password}.AsSha512Mechanism(), err
	default:
		return plain.Auth{User: s.User, Pass: password}.AsMechanism(), err
	}
}

// refusals are the answers that asking again does not change.
var refusals = []error{
	kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
	kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	kerr.TransactionalIDAuthorizationFailed, kerr.InvalidTransactionTimeout, kerr.InvalidTopicException,
	kerr.InvalidTimestamp, kerr.UnsupportedVersion, kerr.UnsupportedForMessageFormat, kerr.PolicyViolation,
}

// classify marks the errors that a retrier must not wait out.
func (c Cluster) classify(err error) error {
	if connector.IsUntrusted(err) || slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
		return connector.Permanent(err)
	}
	if c.SASL != nil && errors.Is(err, io.EOF) {
		return fmt.Errorf("%w (a broker may also hang up on a wrong user or password)", err)
	}
	return err
}
