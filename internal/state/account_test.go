package state_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/state"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

func TestKeysOfAnotherServerAreNotSentToAWS(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL", "")
	for provider, want := range map[string]bool{
		`{}`:                                   true,
		`{"skip_credentials_validation":true}`: true,
		`{"endpoints":{"s3":"http://s3"}}`:     true,
		`{"skip_credentials_validation":true,"endpoints":{"s3":"http://s3"}}`:   false,
		`{"skip_credentials_validation":true,"endpoints":{"sts":"http://sts"}}`: true,
	} {
		if _, ok, _ := state.STSOf(value.Members([]byte(provider)), engine.Ambient()); ok != want {
			t.Errorf("%s: got %t", provider, ok)
		}
	}
	t.Setenv("AWS_ENDPOINT_URL_S3", "http://s3")
	if _, ok, _ := state.STSOf(value.Members([]byte(`{"skip_credentials_validation":true}`)), engine.Ambient()); ok {
		t.Error("the environment's S3 endpoint was overlooked")
	}
}

func TestAServerWithoutSTSIsAskedOnce(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer server.Close()
	testbed.UseAWS(t, server.URL)
	reader := state.Reader{Checkout: &checkout.Checkout{Root: t.TempDir()}}
	var stacks sync.WaitGroup
	for _, region := range []string{"", "eu-west-1", "us-west-2"} {
		stacks.Go(func() {
			if account, err := reader.GetAccount(t.Context(), state.STS{Region: region}, "app", state.Access{Env: engine.Ambient()}); err == nil {
				t.Errorf("got account %q", account)
			}
		})
	}
	if stacks.Wait(); calls.Load() != 1 {
		t.Errorf("%d calls", calls.Load())
	}
}
