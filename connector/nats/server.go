// Package nats reads and writes the streams of NATS JetStream.
package nats

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	natsio "github.com/nats-io/nats.go"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// Server is the settings by which [Read] and [Write] reach NATS.
type Server struct {
	URL         setting.Secret `weir:"url,required" doc:"The server, as in nats://localhost:4222, or several of one cluster with commas between."`
	User        string         `weir:"user" doc:"The user to log in as, with password."`
	Password    setting.Secret `weir:"password" doc:"That user's password."`
	Token       setting.Secret `weir:"token" doc:"A token to log in with."`
	Credentials string         `weir:"credentials" doc:"A credentials file to log in with, which holds a user's JWT and seed. It is read for each connection."`
	TLS         connector.TLS  `weir:"tls" doc:"Refuses to go on without TLS. A server that demands TLS gets it anyway."`
	connector.Retry
}

func (s Server) check(tc *operator.Typecheck) {
	if addresses, err := s.URL.Reveal(); err == nil && s.URL.IsSet() { // the engine reports what is unset
		tc.Report("url", checkAddresses(addresses))
	}
	if (s.User != "") != s.Password.IsSet() {
		tc.Report("user", errors.New("user and password go together"))
	}
	if s.User != "" && s.Token.IsSet() {
		tc.Report("token", errors.New("give either a token, or a user and password"))
	}
	if s.Credentials != "" {
		_, err := os.Stat(s.Credentials)
		tc.Report("credentials", err)
	}
	_, err := s.TLS.Client()
	tc.Report("tls", err)
}

// checkAddresses never quotes them, since they may hold a password.
func checkAddresses(addresses string) error {
	for address := range strings.SplitSeq(addresses, ",") {
		parsed, err := url.Parse(strings.TrimSpace(address))
		if err != nil || parsed.Hostname() == "" || !slices.Contains([]string{"nats", "tls"}, parsed.Scheme) {
			return errors.New("it must be like nats://HOST:4222 or tls://HOST:4222")
		}
	}
	return nil
}

// endpoint is a [Server] whose secrets and files have been read.
type endpoint struct {
	addresses string
	options   []natsio.Option
}

func (s Server) endpoint(info operator.Info) (endpoint, error) {
	addresses, urlErr := s.URL.Reveal()
	password, passwordErr := s.Password.Reveal()
	token, tokenErr := s.Token.Reveal()
	secure, tlsErr := s.TLS.Client()
	options := []natsio.Option{natsio.Name("weir " + info.Name()), natsio.UserInfo(s.User, password), natsio.Token(token)}
	if s.Credentials != "" {
		options = append(options, natsio.UserCredentials(s.Credentials))
	}
	if secure != nil {
		options = append(options, natsio.Secure(secure))
	}
	return endpoint{addresses, options}, cmp.Or(urlErr, passwordErr, tokenErr, tlsErr, checkAddresses(addresses))
}

func checkStreamName(name string) error {
	if strings.ContainsAny(name, `.*>/\`) || strings.ContainsFunc(name, isBlank) {
		return fmt.Errorf(`%q is not a stream's name, which has no spaces and none of . * > / \`, name)
	}
	return nil
}
