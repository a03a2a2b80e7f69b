package output

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

func TestManyFoldersStayWithinTheBounds(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root := t.TempDir() + "/"
	staging := &staging{hiddenFiles: newHiddenFiles(root, "out", false, operator.Recovery{}), packer: new(packer)}
	r := &rolling{staging: staging, Roll: Roll{Size: 1 << 20}, byFolder: map[string]*part{}, maxIncomplete: 8, maxBuffered: 100}
	want, random, b := map[string]string{}, rand.New(rand.NewPCG(1, 2)), tuple.NewBatch(RecordsByFolders)
	for n := range 200 {
		folder, record := fmt.Sprintf("k=%d/", random.IntN(10)), fmt.Sprintln(n)
		want[folder] += record
		b.Reset()
		b.Columns[0].AppendString(record)
		b.Columns[1].AppendString(folder)
		b.Len = 1
		if must(r.writeBatch(b)); len(r.byFolder) > r.maxIncomplete || r.buffered > r.maxBuffered {
			t.Fatalf("%d files are incomplete, and hold %d bytes", len(r.byFolder), r.buffered)
		}
	}
	must(r.completeWhile(anyPart))
	must(r.show(isComplete))
	for folder, text := range want {
		paths, err := filepath.Glob(root + folder + "*")
		must(err)
		var got []byte
		for _, path := range paths {
			part, err := os.ReadFile(path)
			must(err)
			got = append(got, part...)
		}
		if string(got) != text {
			t.Errorf("%s holds %q, want %q", folder, got, text)
		}
	}
}
