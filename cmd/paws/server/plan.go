package server

import (
	"errors"
	"math"
	"net/http"

	"paws/coordinator"
	"paws/subscription"
)

const vendor = "openai"

// planStatus is the ChatGPT login as the API sees it. A person's login is not the API's to see or use.
type planStatus struct {
	Vendor    string  `json:"vendor"`
	Connected bool    `json:"connected"`
	Email     *string `json:"account_email"`
	Expires   *int64  `json:"expires_at"`
}

func holder() subscription.Holder {
	return subscription.Holder{Accounts: []string{coordinator.RemoteAccount}}
}

func (a *api) plan() (planStatus, error) {
	status, err := a.ChatGPT.Status()
	if err != nil || !status.Connected || !status.Is(holder().Accounts) {
		return planStatus{Vendor: vendor}, err
	}
	plan := planStatus{Vendor: vendor, Connected: true}
	if status.Email != "" {
		plan.Email = &status.Email
	}
	if !status.Expires.IsZero() {
		plan.Expires = new(status.Expires.UnixMilli())
	}
	return plan, nil
}

func (a *api) planStatus(*http.Request) (any, error) { return a.plan() }

// mayChangePlan keeps a program from ending a login that it was told does not exist.
func (a *api) mayChangePlan() error {
	if status, _ := a.ChatGPT.Status(); status.Connected && !status.Is(holder().Accounts) { // a damaged login may be replaced
		return refuse(http.StatusConflict, "A person is signed in to ChatGPT, and paws keeps one login. Run \"paws logout\" first.")
	}
	return nil
}

// fromIssuer shows a failure of the sign-in service. The subscription package keeps secrets out of those.
func fromIssuer(err error) error {
	if errors.Is(err, subscription.ErrExpired) {
		return err
	}
	return refuse(http.StatusBadGateway, "%s", err)
}

func (a *api) startDevice(r *http.Request) (any, error) {
	if err := a.mayChangePlan(); err != nil {
		return nil, err
	}
	d, err := a.ChatGPT.StartDevice(r.Context(), holder())
	if err != nil {
		return nil, fromIssuer(err)
	}
	return struct {
		Handle      string  `json:"device_code"`
		UserCode    string  `json:"user_code"`
		URL         string  `json:"verification_uri"`
		CompleteURL *string `json:"verification_uri_complete"`
		Expires     int64   `json:"expires_at"`
		Interval    float64 `json:"interval_seconds"`
	}{d.Handle, d.UserCode, d.URL, nil, d.Expires.UnixMilli(), math.Ceil(d.Interval.Seconds())}, nil
}

func (a *api) pollDevice(r *http.Request) (any, error) {
	var request struct {
		Handle string `json:"device_code"`
	}
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	if err := a.mayChangePlan(); err != nil {
		return nil, err
	}
	switch done, err := a.ChatGPT.PollDevice(r.Context(), request.Handle); {
	case err != nil:
		return nil, fromIssuer(err)
	case !done:
		return planStatus{Vendor: vendor}, nil
	}
	return a.plan()
}

func (a *api) logout(r *http.Request) (any, error) {
	if err := a.mayChangePlan(); err != nil {
		return nil, err
	}
	if err := a.ChatGPT.Logout(r.Context()); err != nil {
		return nil, fromIssuer(err)
	}
	return a.plan()
}

func (a *api) planModels(r *http.Request) (any, error) {
	reply := struct {
		Vendor string   `json:"vendor"`
		Models []string `json:"models"`
	}{vendor, []string{}}
	if plan, err := a.plan(); err != nil || !plan.Connected {
		return reply, err
	}
	models, err := a.ChatGPT.Models(r.Context())
	if err != nil {
		return nil, fromIssuer(err)
	}
	reply.Models = append(reply.Models, models...)
	return reply, nil
}
