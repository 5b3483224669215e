package s3

import (
	"context"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Walk calls visit for every object whose key starts with prefix, until it returns false.
// It passes over the objects that only stand for a directory.
func (b *Bucket) Walk(ctx context.Context, prefix string, visit func(Object) bool) error {
	return b.walkAfter(ctx, prefix, nil, visit)
}

// walkAfter is Walk for the keys that sort later than one, if that is not nil.
func (b *Bucket) walkAfter(ctx context.Context, prefix string, after *string, visit func(Object) bool) error {
	// XML cannot hold every character that a key can.
	request := &sdk.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
	request.StartAfter = after
	for {
		page, err := b.listPage(ctx, request)
		if err != nil {
			return err
		}
		for _, listed := range page.Contents {
			key, err := b.listedKey(page, listed.Key, prefix)
			if err != nil {
				return err
			}
			object := Object{Key: key, Size: aws.ToInt64(listed.Size), ETag: unquote(listed.ETag)}
			object.Modified = aws.ToTime(listed.LastModified)
			if !isDirectoryMarker(object) && !visit(object) {
				return nil
			}
		}
		if !*page.IsTruncated {
			return nil
		}
		request.ContinuationToken = page.NextContinuationToken
	}
}

// Children returns up to limit names directly below a prefix that is empty or ends in a slash, and whether there
// may be more. A directory's name ends in a slash.
func (b *Bucket) Children(ctx context.Context, prefix string, limit int32) (names []string, more bool, err error) {
	page, err := b.listPage(ctx, &sdk.ListObjectsV2Input{
		Bucket:       &b.name,
		Prefix:       &prefix,
		Delimiter:    aws.String("/"),
		MaxKeys:      &limit,
		EncodingType: types.EncodingTypeUrl,
	})
	if err != nil {
		return nil, false, err
	}
	var keys []*string
	for _, object := range page.Contents {
		keys = append(keys, object.Key)
	}
	for _, dir := range page.CommonPrefixes {
		keys = append(keys, dir.Prefix)
	}
	for _, listed := range keys {
		key, err := b.listedKey(page, listed, prefix)
		if err != nil {
			return nil, false, err
		}
		if key != prefix { // the directory's own marker
			names = append(names, key[len(prefix):])
		}
	}
	return names, *page.IsTruncated, nil
}

// listedKey decodes a key of a page. A store that does not encode keys leaves the page's encoding type empty.
func (b *Bucket) listedKey(page *sdk.ListObjectsV2Output, listed *string, prefix string) (key string, err error) {
	key = aws.ToString(listed)
	if page.EncodingType == types.EncodingTypeUrl {
		key, err = url.QueryUnescape(key)
	}
	if err != nil || !strings.HasPrefix(key, prefix) {
		return "", errs.New(errs.IO, "%s: the store lists %q, which is no key there", b.Path(prefix), aws.ToString(listed))
	}
	return key, nil
}

// listPage returns a page that says either that it is the last, or where the next one starts.
// Any other could be taken for the end of a dataset.
func (b *Bucket) listPage(ctx context.Context, request *sdk.ListObjectsV2Input) (*sdk.ListObjectsV2Output, error) {
	var page *sdk.ListObjectsV2Output
	err := b.send(ctx, *request.Prefix, func(ctx context.Context, route option) (err error) {
		page, err = b.client.api.ListObjectsV2(ctx, request, route)
		if err != nil {
			return err
		}
		next := aws.ToString(page.NextContinuationToken)
		leadsOn := next != "" && next != aws.ToString(request.ContinuationToken)
		if page.IsTruncated == nil || *page.IsTruncated && !leadsOn {
			return errUnconfirmed
		}
		return nil
	})
	return page, err
}

// isDirectoryMarker recognises what S3's console (dir/) and Hadoop or EMR (dir_$folder$) store for a directory.
func isDirectoryMarker(object Object) bool {
	return strings.HasSuffix(object.Key, "/") || object.Size == 0 && strings.HasSuffix(object.Key, "_$folder$")
}

// hasPrefix reports whether Walk would find anything.
func (b *Bucket) hasPrefix(ctx context.Context, prefix string) (bool, error) {
	found := false
	err := b.Walk(ctx, prefix, func(Object) bool {
		found = true
		return false
	})
	return found, err
}
