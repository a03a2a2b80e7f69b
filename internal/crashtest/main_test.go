//go:build unix

package crashtest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/weirstream/weir/admin"
	_ "github.com/weirstream/weir/cli" // so that a change to the binary voids cached results
	"github.com/weirstream/weir/internal/s3test"
	_ "github.com/weirstream/weir/ops"
)

var (
	long  = flag.Bool("long", false, "make 200 kills and 20 takeovers for each store")
	spill = flag.Bool("spill", false, "have every run spill its state")
	seed  = flag.Uint64("seed", 1, "seeds the input, the settings and the pauses before each blow")
	lease = flag.Duration("lease", 400*time.Millisecond, "the lease of each run")
)

// home holds the binary and the sockets, on a path short enough for them.
var home string

func TestMain(m *testing.M) {
	if err := runWithBinary(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithBinary(m *testing.M) (err error) {
	if home, err = os.MkdirTemp("", "weir"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	if said, err := exec.Command("go", "build", "-o", home, "../../cmd/weir").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, said)
	}
	if err := os.Setenv(admin.FolderVariable, filepath.Join(home, "sockets")); err != nil {
		return err
	}
	m.Run()
	return nil
}

func TestFolder(t *testing.T) { testStore(t, func() string { return "state" }) }

func TestS3(t *testing.T) { testStore(t, s3test.Start(t).URL) }

// testStore runs every trial. newState returns a --state that is empty, in a new working folder.
func testStore(t *testing.T, newState func() string) {
	kills, takeovers := 8, 2
	if *long {
		kills, takeovers = 200, 20
	}
	orders := newOrders(t)
	for name, test := range map[string]func(*trial){
		"kills":     func(r *trial) { testKills(r, orders, kills) },
		"takeovers": func(r *trial) { testTakeovers(r, orders, takeovers) },
		"endless":   func(r *trial) { testEndless(r, kills/2) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(&trial{T: t, random: rand.New(rand.NewPCG(*seed, uint64(len(name)))), newState: newState})
		})
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
