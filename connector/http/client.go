package http

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

const maxRedirects = 5

// Remote is the settings by which [Poll] and [Write] reach their server.
type Remote struct {
	URL     setting.Secret            `weir:"url,required" doc:"The http or https URL. A user and password in it are sent as basic authentication."`
	Headers map[string]setting.Secret `weir:"headers" doc:"Headers for each request, such as Authorization."`
	TLS     connector.TLS             `weir:"tls" doc:"For an https URL, the authorities to trust and the certificate to present."`
	Timeout time.Duration             `weir:"timeout" doc:"How long one request may take, with its reply, before it is tried again; by default 30s."`
	connector.Retry
}

// reservedHeaders are those that the connector or net/http must set itself.
var reservedHeaders = []string{"Accept-Encoding", "Connection", "Content-Length", "Host", keyHeader, "Transfer-Encoding"}

// check reports the mistakes in the settings, and returns the URL if it can be had.
// An unset variable is left for the engine to report.
func (r Remote) check(tc *operator.Typecheck) *url.URL {
	connector.CheckNotNegative(tc, "timeout", r.Timeout)
	connector.CheckNotNegative(tc, "retry_for", r.RetryFor)
	_, err := r.TLS.Client()
	tc.Report("tls", err)
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		switch value, _ := r.Headers[name].Reveal(); {
		case !httpguts.ValidHeaderFieldName(name):
			tc.Report("headers", fmt.Errorf("%q cannot be the name of a header", name))
		case slices.Contains(reservedHeaders, http.CanonicalHeaderKey(name)):
			tc.Report("headers."+name, errors.New("the connector sets this header itself"))
		case !httpguts.ValidHeaderFieldValue(value):
			tc.Report("headers."+name, errors.New("it holds a line end or another control character"))
		}
	}
	text, err := r.URL.Reveal()
	if err != nil {
		return nil
	}
	address, err := parseURL(text)
	if !tc.Report("url", err) && address.Scheme == "http" && r.TLS.IsOn() {
		tc.Report("tls", errors.New("it needs a URL that starts with https://"))
	}
	return address
}

// parseURL keeps the text out of its error.
func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("expected a URL such as https://example.com/path")
	}
	return address, nil
}

// client makes one instance's requests. No error of its holds the URL or a header.
type client struct {
	url     *url.URL
	header  http.Header
	http    *http.Client
	retrier *connector.Retrier
	// longestWait bounds what a Retry-After can ask for.
	longestWait time.Duration
}

func (r Remote) newClient(c operator.Context) (*client, error) {
	text, err := r.URL.Reveal()
	if err != nil {
		return nil, err
	}
	address, err := parseURL(text)
	if err != nil {
		return nil, err
	}
	header := http.Header{"User-Agent": {"weir"}}
	for name, secret := range r.Headers {
		value, err := secret.Reveal()
		if err != nil {
			return nil, err
		}
		header.Set(name, value)
	}
	config, err := r.TLS.Client()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true, IdleConnTimeout: idleTimeout,
		TLSHandshakeTimeout: cmp.Or(r.Timeout, defaultTimeout), MaxResponseHeaderBytes: 1 << 20,
		// Without pings, every retry would go down the same dead connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
	}
	made := &client{
		url: address, header: header, retrier: r.NewRetrier(c), longestWait: cmp.Or(r.RetryFor, 15*time.Minute),
		http: &http.Client{Transport: transport, CheckRedirect: checkRedirect, Timeout: cmp.Or(r.Timeout, defaultTimeout)},
	}
	c.CloseAtShutdown(made)
	return made, nil
}

func (c *client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// checkRedirect keeps a request on its server, with its method, so that headers, body
// and client certificate go nowhere else.
func checkRedirect(next *http.Request, via []*http.Request) error {
	var problem string
	switch first := via[0]; {
	case next.Response.StatusCode == http.StatusSeeOther && first.Method != http.MethodGet:
		return http.ErrUseLastResponse // the server has taken the rows, and points to a page about that
	case next.URL.Scheme != first.URL.Scheme || !strings.EqualFold(next.URL.Host, first.URL.Host):
		problem = fmt.Sprintf("leads to another server, %s://%s", next.URL.Scheme, next.URL.Host)
	case next.Method != first.Method:
		problem = fmt.Sprintf("would turn the %s into a %s", first.Method, next.Method)
	case len(via) > maxRedirects:
		problem = "is one too many in a row"
	default:
		next.Header.Del("Referer")
		return nil
	}
	return connector.Permanentf("the server's redirect (%d) %s; set url to the final address", next.Response.StatusCode, problem)
}

// do makes one attempt. The user's headers go before the extra ones of the same name.
func (c *client) do(ctx context.Context, method string, address *url.URL, extra http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, connector.Permanent(withoutURL(err))
	}
	maps.Copy(request.Header, extra)
	maps.Copy(request.Header, c.header)
	response, err := c.http.Do(request)
	if err = withoutURL(err); connector.IsUntrusted(err) || errors.Is(err, http.ErrSchemeMismatch) {
		err = connector.Permanent(err)
	}
	return response, err
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// failed takes in a failed attempt, and returns the wait before the next or the error to fail with.
func (c *client) failed(cause error) (time.Duration, error) {
	pause, err := c.retrier.Failed(cause)
	if status, ok := errors.AsType[*statusError](cause); ok {
		if pause = max(pause, min(status.retryAfter, c.longestWait)); status.code == http.StatusMisdirectedRequest {
			c.http.CloseIdleConnections() // another may reach the right server
		}
	}
	return pause, err
}
