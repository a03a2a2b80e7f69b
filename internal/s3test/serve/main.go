// Serve runs one S3 server for many tests. It prints the endpoint, for WEIR_TEST_S3,
// and runs until it is interrupted or terminated.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/weirstream/weir/internal/s3test"
)

func main() {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	server, stop, err := s3test.Launch(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(server)
	<-ctx.Done()
	stop()
	release()
}
