package console

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/weirstream/weir"
)

const figuresInterval = time.Second

// figures is all that changes from second to second.
type figures struct {
	Run         string                 `json:"run"`
	Status      weir.Status            `json:"status"`
	Flows       []weir.Flow            `json:"flows"`
	Checkpoints []weir.TakenCheckpoint `json:"checkpoints,omitempty"`
	Ended       bool                   `json:"ended"`
	Failure     string                 `json:"failure,omitempty"`
}

// figures keeps the page's request waiting, so that there is one to answer when the job ends.
func (c console) figures(_ http.ResponseWriter, r *http.Request) (any, error) {
	if r.URL.Query().Has("wait") {
		select {
		case <-time.After(figuresInterval):
		case <-c.job.Done():
		case <-r.Context().Done():
		}
	}
	latest := figures{Run: c.run, Ended: c.job.Phase() == weir.Ended}
	latest.Status, latest.Flows, latest.Checkpoints = c.job.Status(), c.job.Flows(), c.job.Checkpoints()
	if latest.Ended {
		if err := c.job.Wait(); err != nil {
			latest.Failure = err.Error()
		}
	}
	return latest, nil
}

// details is what is shown only of the selected operator.
type details struct {
	Settings []weir.Setting `json:"settings,omitempty"`
	// Meters is its own counters and gauges, as text, since a browser would round large ones.
	Meters  []weir.Setting   `json:"meters,omitempty"`
	Rejects []weir.Rejection `json:"rejects,omitempty"`
}

func (c console) operator(_ http.ResponseWriter, r *http.Request) (any, error) {
	name := r.URL.Query().Get("name")
	settings, err := c.job.Settings(name)
	if err != nil {
		return nil, err
	}
	rejects, err := c.job.LatestRejects(name)
	return details{settings, metersOf(c.job.Status(), name), rejects}, err
}

func metersOf(status weir.Status, name string) (meters []weir.Setting) {
	for _, op := range status.Operators {
		if op.Name != name {
			continue
		}
		for _, numbers := range []map[string]int64{op.Counters, op.Gauges} {
			for _, meter := range slices.Sorted(maps.Keys(numbers)) {
				meters = append(meters, weir.Setting{Name: meter, Text: strconv.FormatInt(numbers[meter], 10)})
			}
		}
	}
	return meters
}
