package store_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"plangate/internal/store"
	"plangate/internal/testbed"
)

func TestObjectLock(t *testing.T) {
	server, ctx, name := testbed.MinIO(t), t.Context(), new("locked")
	_, err := server.Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: name, ObjectLockEnabledForBucket: new(true)})
	must(t, err)
	_, err = server.Client.PutObjectLockConfiguration(ctx, &s3.PutObjectLockConfigurationInput{Bucket: name, ObjectLockConfiguration: &types.ObjectLockConfiguration{
		ObjectLockEnabled: types.ObjectLockEnabledEnabled,
		Rule:              &types.ObjectLockRule{DefaultRetention: &types.DefaultRetention{Mode: types.ObjectLockRetentionModeCompliance, Days: new(int32(1))}},
	}})
	must(t, err)
	// AWS requires the checksum. Some other servers reject the x-amz-checksum headers, or store a trailer as content.
	testbed.UseAWS(t, server.Proxy(t, func(r *http.Request) testbed.Fault {
		for header := range r.Header {
			if r.Method == http.MethodPut && (strings.Contains(header, "Checksum") || header == "X-Amz-Trailer" || r.Header.Get("Content-Md5") == "") {
				return testbed.Refuse(http.StatusBadRequest, "InvalidRequest")
			}
		}
		return nil
	}))
	s := open(t, "s3://locked")
	must(t, s.Create(ctx, "dir/empty", nil))
	must(t, s.Create(ctx, "dir/key", []byte("first")))
	if err := s.Create(ctx, "dir/key", []byte("second")); !errors.Is(err, store.ErrExists) {
		t.Errorf("the second Create returned %v, expected ErrExists", err)
	}
	holds(t, s, "dir/key", "first")
	lists(t, s, "dir", "", "empty", "key")
	object, err := server.Client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: name, Key: new("dir/key")})
	if must(t, err); object.ObjectLockMode != types.ObjectLockModeCompliance {
		t.Errorf("the object's lock mode is %q, expected COMPLIANCE", object.ObjectLockMode)
	}
}

func TestListSortsAndFiltersAnUnorderedListing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<ListBucketResult>"+strings.Repeat("<Contents><Key>dir/%s</Key></Contents>", 3)+"</ListBucketResult>", "c", "a", "b")
	}))
	defer server.Close()
	testbed.UseAWS(t, server.URL)
	lists(t, open(t, "s3://bucket"), "dir", "a", "b", "c")
}
