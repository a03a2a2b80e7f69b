package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/minio/minio-go/v7"

	"github.com/weirstream/weir/storage"
)

// ownError is a failure on this side, which is in plain words already and which no retry mends.
type ownError struct{ error }

func (e ownError) Unwrap() error { return e.error }

// isTransient reports whether a request is worth sending again.
func isTransient(err error) bool {
	if _, own := errors.AsType[ownError](err); err == nil || own {
		return false
	}
	response := minio.ToErrorResponse(err)
	return response.StatusCode == 0 || response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusRequestTimeout ||
		response.StatusCode >= http.StatusInternalServerError && response.StatusCode != http.StatusNotImplemented ||
		response.Code == "RequestTimeout" || response.Code == "InternalError" || response.Code == "SlowDown"
}

// explain puts an error in the terms of package storage. It leaves out the server's own
// words, which may quote the key or the token.
func explain(err error) error {
	_, own := errors.AsType[ownError](err)
	switch response := minio.ToErrorResponse(err); {
	case err == nil, own, errors.Is(err, storage.ErrUnavailable):
		return err
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w: it did not answer in time", storage.ErrUnavailable)
	case response.StatusCode == 0:
		// Not wrapped, since a connection's EOF is not the end of an object.
		return fmt.Errorf("%w: %s", storage.ErrUnavailable, err.Error())
	case response.StatusCode == http.StatusPreconditionFailed:
		return fs.ErrExist
	case response.Code == minio.NoSuchKey, response.Code == minio.NoSuchUpload:
		return fs.ErrNotExist
	case response.Code == minio.NoSuchBucket:
		return errors.New("the bucket does not exist")
	case response.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w (%s); check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the bucket's policy", fs.ErrPermission, response.Code)
	case isTransient(err):
		return fmt.Errorf("%w: it answered %d %s", storage.ErrUnavailable, response.StatusCode, response.Code)
	default:
		return fmt.Errorf("the server answered %d %s", response.StatusCode, response.Code)
	}
}
