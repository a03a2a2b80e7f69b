package cli

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestAStarterModuleRequiresTheBinarysOwnWeir(t *testing.T) {
	const commit = "v0.0.0-20260105093000-0123456789ab"
	host := debug.Module{Path: "example.com/mine", Version: "v9.0.0"}
	for name, c := range map[string]struct {
		info debug.BuildInfo
		want string // none if a checkout must be named
	}{
		"a release":   {debug.BuildInfo{Main: debug.Module{Path: weirModule, Version: "v1.2.3"}}, "v1.2.3"},
		"a commit":    {debug.BuildInfo{Main: debug.Module{Path: weirModule, Version: commit}}, commit},
		"edited":      {debug.BuildInfo{Main: debug.Module{Path: weirModule, Version: commit + "+dirty"}}, ""},
		"unversioned": {debug.BuildInfo{Main: debug.Module{Path: weirModule}}, ""},
		"custom":      {debug.BuildInfo{Main: host, Deps: []*debug.Module{{Path: weirModule, Version: "v1.2.3"}}}, "v1.2.3"},
		"replaced":    {debug.BuildInfo{Main: host, Deps: []*debug.Module{{Path: weirModule, Version: "v1.2.3", Replace: &debug.Module{Path: ".."}}}}, ""},
	} {
		text, err := goMod("mine", "", buildOf(&c.info))
		if (err != nil) != (c.want == "") || err == nil && !strings.Contains(string(text), weirModule+" "+c.want+"\n") {
			t.Errorf("%s: got %q, %v; want version %q", name, text, err, c.want)
		}
	}
}
