package http

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/weirstream/weir/setting"
)

// guard decides from its headers whether a request may be read.
type guard struct {
	token   []byte // its digest, so that comparing shows no length; nil if there is none
	hosts   []string
	origins http.CrossOriginProtection
}

func newGuard(token setting.Secret, hosts []string) (*guard, error) {
	g := &guard{hosts: hosts}
	text, err := token.Reveal()
	if token.IsSet() {
		g.token = new(sha256.Sum256([]byte(text)))[:]
	}
	return g, err
}

// check returns why the request is refused, or nil.
func (g *guard) check(r *http.Request) *answer {
	switch {
	case !g.knowsHost(r.Host):
		return refusal(http.StatusForbidden, "the endpoint does not go by this host name; see its hosts setting")
	case g.origins.Check(r) != nil:
		return refusal(http.StatusForbidden, "web pages may not post here")
	case !g.isAuthorized(r.Header.Get("Authorization")):
		return refusal(http.StatusUnauthorized, "the bearer token is missing or wrong")
	case r.Method != http.MethodPost:
		return refusal(http.StatusMethodNotAllowed, "rows are sent by POST")
	}
	return nil
}

// knowsHost stops a page whose own name has been pointed at this machine, which a browser
// takes for the same origin. Such a page has no token.
func (g *guard) knowsHost(hostAndPort string) bool {
	if g.token != nil && len(g.hosts) == 0 {
		return true
	}
	host := (&url.URL{Host: hostAndPort}).Hostname()
	is := func(name string) bool { return strings.EqualFold(name, host) }
	_, err := netip.ParseAddr(host)
	return err == nil || is("localhost") || slices.ContainsFunc(g.hosts, is)
}

func (g *guard) isAuthorized(authorization string) bool {
	scheme, token, _ := strings.Cut(authorization, " ")
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	return g.token == nil || strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(given[:], g.token) == 1
}
