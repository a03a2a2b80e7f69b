package web_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/web"
	"github.com/weirstream/weir/ops"
)

func serve(ctx context.Context, plan *weir.Plan, address string) error {
	server, err := web.Listen(web.Config{Address: address})
	if err != nil {
		return err
	}
	defer server.Close(ctx)
	job, err := plan.Start(ctx)
	if err != nil {
		return err
	}
	server.Serve(job)
	log.Println("the console is at", server.Link())
	return job.Wait()
}

func Example() {
	pipeline := weir.New("numbers")
	pipeline.Add("out", ops.Write{Path: "-"}, pipeline.Add("in", ops.Generate{Count: new(int64(1))}))
	plan, err := pipeline.Check(weir.Config{Stdout: os.Stdout})
	if err == nil {
		err = serve(context.Background(), plan, "0")
	}
	fmt.Println(err)
	// Output:
	// {"n":0}
	// <nil>
}
