package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

var securityHeaders = map[string]string{
	"Content-Security-Policy":      "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
	"X-Frame-Options":              "DENY",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "no-referrer",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cache-Control":                "no-store",
}

// guard decides who is answered.
type guard struct {
	tokens      []string // the first opens everything, and any other only the metrics
	hosts       []string
	certificate *certificate // nil without TLS
}

// sameSite keeps other sites' pages away from next, also those whose name was pointed at this machine.
func (g guard) sameSite(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		switch {
		case !g.answersTo(hostName(r.Host)):
			refuse(w, http.StatusMisdirectedRequest, "this server does not answer to that host name; allow it with --allow-host")
		case !isOwnOrigin(r):
			refuse(w, http.StatusForbidden, "requests from another origin are refused")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// answersTo takes any IP address, since only a name can be rebound.
func (g guard) answersTo(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || slices.Contains(g.hosts, host) || g.certificate != nil && g.certificate.covers(host)
}

func hostName(hostAndPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostAndPort}).Hostname(), "."))
}

// isOwnOrigin takes an https origin on a plain connection, which a proxy that ends TLS passes on.
func isOwnOrigin(r *http.Request) bool {
	return !slices.ContainsFunc(r.Header.Values("Origin"), func(origin string) bool {
		return !strings.EqualFold(origin, "https://"+r.Host) && (r.TLS != nil || !strings.EqualFold(origin, "http://"+r.Host))
	})
}

// withToken compares digests, so that the time taken does not tell the token's length either.
func withToken(tokens []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(token))
		matches := func(token string) bool {
			want := sha256.Sum256([]byte(token))
			return subtle.ConstantTimeCompare(got[:], want[:]) == 1
		}
		if !slices.ContainsFunc(tokens, matches) || !strings.EqualFold(scheme, "Bearer") {
			w.Header().Set("WWW-Authenticate", `Bearer realm="weir"`)
			refuse(w, http.StatusUnauthorized, "this needs the run's token, as the header Authorization: Bearer TOKEN")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// refuse answers in the form of the control API.
func refuse(w http.ResponseWriter, code int, cause string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": cause}) // the caller has gone
}
