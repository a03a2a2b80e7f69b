package s3

import (
	"context"
	"io"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	pieceSize     = 16 << 20
	mostPieces    = 10_000 // the protocol's limit
	piecesAtOnce  = 4
	abortPatience = 5 * time.Second
)

// upload writes an object unless it exists. It sends a large one in pieces itself, because
// the client's PutObject drops the condition from the step that joins them.
func (s *store) upload(ctx context.Context, key string, body joined) error {
	// An MD5 guards each body, more cheaply than a signature for each chunk.
	ifAbsent := minio.PutObjectOptions{DisableContentSha256: true}
	ifAbsent.SetMatchETagExcept("*")
	whole := io.NewSectionReader(body, 0, body.size())
	if whole.Size() <= pieceSize {
		sum, _ := contentMD5(whole) // it is in memory
		_, err := s.client.PutObject(ctx, s.bucket, key, whole, whole.Size(), sum, "", ifAbsent)
		return err
	}
	id, err := s.client.NewMultipartUpload(ctx, s.bucket, key, minio.PutObjectOptions{})
	if err != nil {
		return err
	}
	etags, err := multipart{s.client, s.bucket, key, id}.send(ctx, whole)
	if err == nil {
		_, err = s.client.CompleteMultipartUpload(ctx, s.bucket, key, id, completed(etags), ifAbsent)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortPatience)
		defer cancel()
		_ = s.client.AbortMultipartUpload(ctx, s.bucket, key, id) // else the bucket's lifecycle rule does
	}
	return err
}
