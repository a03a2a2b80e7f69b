package s3

import (
	"context"

	"github.com/minio/minio-go/v7"
)

// upload writes an object unless it exists. It sends a large one in pieces itself, because
// the client's PutObject drops the condition from the step that joins them.
func (s *store) upload(ctx context.Context, key string, body joined) error {
	var ifAbsent minio.PutObjectOptions
	ifAbsent.SetMatchETagExcept("*")
	if body.size() <= pieceSize {
		return s.client.put(ctx, key, body, ifAbsent)
	}
	m, err := s.client.begin(ctx, key, minio.PutObjectOptions{})
	if err != nil {
		return err
	}
	etags, err := m.send(ctx, body.reader())
	if err == nil {
		err = m.complete(ctx, etags, ifAbsent)
	}
	if err != nil {
		_ = m.abort(context.WithoutCancel(ctx))
	}
	return err
}

// Tidy implements [storage.Tidier].
func (s *store) Tidy(ctx context.Context, folder string) error {
	const page = 1000 // the next run clears any more
	var found minio.ListMultipartUploadsResult
	err := s.client.do(ctx, silenceLimit, func(ctx context.Context) (err error) {
		found, err = s.client.ListMultipartUploads(ctx, s.bucket, s.prefix+folder, "", "", "", page)
		return err
	})
	for i := 0; i < len(found.Uploads) && err == nil; i++ {
		err = multipart{s.client, found.Uploads[i].Key, found.Uploads[i].UploadID}.abort(ctx)
	}
	return s.failure("tidy", folder, err)
}
