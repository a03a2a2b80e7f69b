package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/admin/web"
)

// These variables hold the tokens, which as flags every user could see.
const tokenVariable, metricsTokenVariable = "WEIR_TOKEN", "WEIR_METRICS_TOKEN"

// listenFlags is the flags that open a network port.
type listenFlags struct{ web.Config }

func (f *listenFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.Address, "listen", "", "serve the console, the API and metrics at `[HOST:]PORT` (default host: loopback)")
	flags.StringVar(&f.CertFile, "tls-cert", "", "with --listen, use the TLS certificate in `FILE`")
	flags.StringVar(&f.KeyFile, "tls-key", "", "with --listen, use the TLS key in `FILE`")
	flags.BoolVar(&f.AllowPlaintext, "allow-plaintext", false, "with --listen, permit a host beyond loopback without TLS")
	flags.StringArrayVar(&f.Hosts, "allow-host", nil, "with --listen, also answer to the host `NAME`; may be repeated")
	command.PreRunE = func(*cobra.Command, []string) error {
		for _, name := range []string{"tls-cert", "tls-key", "allow-plaintext", "allow-host"} {
			if flags.Changed(name) && f.Address == "" {
				return fmt.Errorf("--%s needs --listen", name)
			}
		}
		return nil
	}
}

// listen returns nil if no port was asked for.
func listen(plan checked) (*web.Server, error) {
	config := plan.flags.listen.Config
	if config.Address == "" {
		return nil, nil
	}
	token, given := os.LookupEnv(tokenVariable)
	if given && token == "" { // a secret that went missing must not be replaced by one in the log
		return nil, withStatus(statusUsage, fmt.Errorf("%s is empty; unset it to have a token made", tokenVariable))
	}
	config.Token, config.MetricsToken, config.Logger = token, os.Getenv(metricsTokenVariable), plan.Config().Logger
	server, err := web.Listen(config)
	if errors.Is(err, web.ErrPlaintext) {
		err = fmt.Errorf("%w; give --tls-cert and --tls-key, or --allow-plaintext", err)
	}
	if _, mistaken := errors.AsType[*web.ConfigError](err); mistaken {
		return nil, withStatus(statusUsage, err)
	}
	return server, withStatus(statusFailed, err)
}
