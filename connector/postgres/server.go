// Package postgres reads from, follows the changes of, writes to and looks rows up in PostgreSQL tables.
//
// Values cross the wire in PostgreSQL's text forms, so the server's own input functions
// decide what a column takes, whatever its type.
package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// Server is the settings that say how to reach a database.
type Server struct {
	URL setting.Secret `weir:"url,required" doc:"The database, as postgres://USER:PASSWORD@HOST:5432/NAME, with any of libpq's options. Write a password as ${env:NAME}."`
	TLS connector.TLS  `weir:"tls" doc:"Insists on TLS and verifies the server, whatever the URL's sslmode says. With neither, only a server on this machine may go unverified."`
	connector.Retry
}

const connectTimeout = 10 * time.Second

// The names under which connections show in pg_stat_activity.
const (
	readerName = "weir reader" // never writes, so no cursor waits for it
	writerName = "weir writer"
)

// budget returns the usual size of a buffer, or less if the run has little memory.
func budget(info operator.Info, usual int) int {
	if limit := info.Memory(); limit > 0 {
		return int(min(int64(usual), limit/32))
	}
	return usual
}

// check reports the mistakes in the settings and in a table's name, and says whether there are none.
func (s Server) check(tc *operator.Typecheck, table string) (name tableName, usable bool) {
	usable = s.checkAddress(tc)
	name, err := parseTableName(table)
	return name, !tc.Report("table", err) && usable
}

func (s Server) checkAddress(tc *operator.Typecheck) (usable bool) {
	_, badTLS := s.TLS.Client()
	tc.Report("tls", badTLS)
	_, badURL := s.URL.Reveal() // the engine reports an unset variable
	if badURL == nil {
		_, badURL = s.parse()
		tc.Report("url", badURL)
	}
	return cmp.Or(badTLS, badURL) == nil
}

func (s Server) parse() (*pgconn.Config, error) {
	url, err := s.URL.Reveal()
	if err != nil {
		return nil, err
	}
	if url == "" {
		return nil, errors.New("it is empty")
	}
	config, err := pgconn.ParseConfig(url)
	if unparsed, ok := errors.AsType[*pgconn.ParseConfigError](err); ok && errors.Is(err, fs.ErrNotExist) {
		return nil, unparsed.Unwrap()
	} else if err != nil {
		// The library's message quotes the URL, and cannot always find the password in it.
		return nil, errors.New("expected postgres://USER:PASSWORD@HOST:5432/NAME?OPTION=VALUE, with valid options, and with %40 for @ and so on in the password")
	}
	return config, nil
}

// connect opens a connection that shows under the given name. Adjustments have the last word on its config.
func (s Server) connect(ctx context.Context, name string, adjustments ...func(*pgconn.Config)) (*connection, error) {
	config, err := s.parse()
	if err != nil {
		return nil, connector.Permanent(err)
	}
	insisted, err := s.secure(config)
	if err != nil {
		return nil, connector.Permanent(err)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	maps.Copy(config.RuntimeParams, map[string]string{"application_name": name, "client_encoding": "UTF8"})
	for _, adjust := range adjustments {
		adjust(config)
	}
	raw, err := pgconn.ConnectConfig(ctx, config)
	switch {
	case err == nil:
		return &connection{raw}, nil
	case insisted && lacksTrustedTLS(err):
		err = fmt.Errorf("%w; a server on another machine must have TLS that can be verified: "+
			"name its authority in tls.ca, or choose an sslmode in the URL, such as ?sslmode=disable", err)
	}
	return nil, err
}

var namesSSLMode = regexp.MustCompile(`(^|[?&\s])sslmode\s*=`)

// secure applies the tls setting. Where neither that nor an sslmode is given, it insists on
// verified TLS for hosts beyond this machine, and reports whether there are any.
func (s Server) secure(config *pgconn.Config) (insisted bool, err error) {
	given, err := s.TLS.Client()
	if err != nil {
		return false, err
	}
	url, err := s.URL.Reveal()
	chosen := namesSSLMode.MatchString(url) || os.Getenv("PGSSLMODE") != ""
	ways := append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}, config.Fallbacks...)
	for i, way := range ways {
		switch {
		case given != nil:
			way.TLSConfig = forHost(given, way.Host)
		case !chosen && !isLocal(way.Host) && way.TLSConfig == nil && i > 0 && ways[i-1].TLSConfig != nil:
			// This is the plain way that libpq's default falls back on.
			verified := forHost(ways[i-1].TLSConfig, way.Host)
			verified.InsecureSkipVerify, insisted = false, true
			ways[i-1].TLSConfig, way.TLSConfig = verified, verified
		}
	}
	config.TLSConfig = ways[0].TLSConfig
	return insisted, err
}

func isLocal(host string) bool {
	network, _ := pgconn.NetworkAddress(host, 0)
	return network == "unix" || strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func forHost(config *tls.Config, host string) *tls.Config {
	config = config.Clone()
	config.ServerName = cmp.Or(config.ServerName, host)
	return config
}

// visit lends a check a connection. An error that another try might mend is [operator.Passing].
func (s Server) visit(ctx context.Context, look func(context.Context, *connection) error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	conn, err := s.connect(ctx, readerName)
	if err == nil {
		defer conn.close()
		err = look(ctx, conn)
	}
	if err != nil && isTransient(err) {
		return operator.Passing(err)
	}
	return err
}

// visitTable is [Server.visit] for a check that needs a table's description.
func (s Server) visitTable(ctx context.Context, name tableName, look func(context.Context, *connection, *table) error) error {
	return s.visit(ctx, func(ctx context.Context, conn *connection) error {
		t, err := describe(ctx, conn, name)
		if err != nil {
			return err
		}
		return look(ctx, conn, t)
	})
}
