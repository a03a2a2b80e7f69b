package connector

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/weirstream/weir/setting"
)

// TLS is the tls setting: true, or a mapping, which turns it on too.
type TLS struct {
	Enabled    bool
	CA         string `weir:"ca" doc:"A PEM file of the authorities to trust, in place of the system's."`
	Cert       string `weir:"cert" doc:"A PEM file of the certificate to present."`
	Key        string `weir:"key" doc:"A PEM file of that certificate's private key."`
	ServerName string `weir:"server_name" doc:"The name to expect in the server's certificate; by default its host name."`
}

// tlsFiles is a [TLS] that is written as a mapping.
type tlsFiles TLS

// DecodeSetting implements [setting.Custom].
func (t *TLS) DecodeSetting(node *setting.Node, decode func(*setting.Node, any) error) error {
	if node.Shape != setting.Mapping {
		return decode(node, &t.Enabled)
	}
	t.Enabled = true
	return decode(node, (*tlsFiles)(t))
}

// SettingForm implements [setting.Custom].
func (*TLS) SettingForm() string { return "true, false or mapping" }

// SettingShapes implements [setting.Shaped].
func (*TLS) SettingShapes() []any { return []any{false, tlsFiles{}} }

// IsOn reports whether any of it is set.
func (t TLS) IsOn() bool { return t != TLS{} }

// Client reads the files, and returns a client's config, or nil if TLS is off.
func (t TLS) Client() (*tls.Config, error) {
	if !t.IsOn() {
		return nil, nil
	}
	config := &tls.Config{ServerName: t.ServerName, MinVersion: tls.VersionTLS12}
	if (t.Cert == "") != (t.Key == "") {
		return nil, errors.New("cert and key go together")
	}
	if t.Cert != "" {
		pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fmt.Errorf("cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if t.CA != "" {
		pem, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, fmt.Errorf("ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca: %s holds no PEM certificate", t.CA)
		}
	}
	return config, nil
}

// Server is [TLS.Client] for a listener. With a CA, clients must present a certificate from it.
func (t TLS) Server() (*tls.Config, error) {
	config, err := t.Client()
	switch {
	case config == nil:
		return nil, err
	case t.Cert == "":
		return nil, errors.New("a server needs cert and key")
	case t.CA != "":
		config.ClientCAs, config.RootCAs, config.ClientAuth = config.RootCAs, nil, tls.RequireAndVerifyClientCert
	}
	return config, nil
}

// IsUntrusted reports whether err says that a server's certificate could not be verified.
func IsUntrusted(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted
}
