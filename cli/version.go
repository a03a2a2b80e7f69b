package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

const (
	weirModule  = "github.com/weirstream/weir"
	unversioned = "(devel)" // as the go command spells it
)

// build is which Weir a binary holds.
type build struct {
	version string
	host    string // the main module and its version, if that is not Weir
}

func thisBuild() build {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return build{version: unversioned}
	}
	return buildOf(info)
}

func buildOf(info *debug.BuildInfo) build {
	if info.Main.Path == weirModule {
		return build{version: cmp.Or(info.Main.Version, unversioned)}
	}
	b := build{unversioned, strings.TrimSpace(info.Main.Path + " " + info.Main.Version)}
	for _, module := range info.Deps {
		if module.Path == weirModule && module.Replace == nil {
			b.version = module.Version
		}
	}
	return b
}

// canBeFetched reports whether the version names a commit, which a go.mod can require.
func (b build) canBeFetched() bool {
	return b.version != unversioned && !strings.HasSuffix(b.version, "+dirty")
}

func (b build) String() string {
	text := fmt.Sprintf("%s %s %s/%s", b.version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if b.host != "" {
		text += ", in " + b.host
	}
	return text
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of Weir, and what it was built with",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.print(fmt.Sprintf("%s version %s\n", command.Root().Name(), command.Root().Version))
		},
	}
}
