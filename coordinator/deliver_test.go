package coordinator_test

import (
	"errors"
	"testing"
	"time"

	"paws/bridges"
)

func sendError(outcome bridges.Outcome) error {
	return &bridges.SendError{Outcome: outcome, Err: errors.New("the platform said no")}
}

func TestAmbiguousSendsArriveOnceAndInOrder(t *testing.T) {
	scenario(t, func(w *world) {
		sends := 0
		w.platform.fault = func(bridges.Outgoing) (bool, error) {
			sends++
			return sends%3 == 0, []error{sendError(bridges.MaybeSent), errors.New("cut"), sendError(bridges.Unavailable)}[sends%3]
		}
		w.start()
		w.model.will(text("a|b|c"))
		w.say("max", "go")
		w.say("max", "more")
		w.wait(time.Hour)
		w.expect("max", "a", "b", "c", "re: more")
	})
}

func TestAnOutageSpendsNoAttempts(t *testing.T) {
	scenario(t, func(w *world) {
		back := time.Now().Add(12 * time.Hour)
		w.platform.fault = func(bridges.Outgoing) (bool, error) {
			if time.Now().Before(back) {
				return false, sendError(bridges.Unavailable)
			}
			return true, nil
		}
		w.start()
		w.say("max", "hello")
		w.wait(12*time.Hour + time.Minute)
		w.expect("max", "re: hello")
	})
}

func TestTenMinutesOfServerErrorsLoseNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.platform.fault = func(bridges.Outgoing) (bool, error) { return false, sendError(bridges.MaybeSent) }
		w.start()
		w.say("max", "hello")
		w.wait(10 * time.Minute)
		w.platform.set(func() { w.platform.fault = nil })
		w.wait(2 * time.Minute)
		w.expect("max", "re: hello")
	})
}

func TestARefusalTellsTheOwnerAndTheLaneMovesOn(t *testing.T) {
	scenario(t, func(w *world) {
		w.platform.fault = func(out bridges.Outgoing) (bool, error) {
			if out.Text == "re: bad" {
				return false, sendError(bridges.Refused)
			}
			return true, nil
		}
		w.start()
		w.say("max", "bad")
		w.say("max", "bad")
		w.say("max", "good")
		w.expect("max", "re: good")
		w.expect("olga", "was not delivered: the platform said no")
	})
}

func TestWhatCannotBeResolvedIsNotSentAgain(t *testing.T) {
	scenario(t, func(w *world) {
		w.platform.findError = sendError(bridges.Refused)
		w.platform.fault = func(out bridges.Outgoing) (bool, error) {
			if out.Text == "re: one" {
				return true, sendError(bridges.MaybeSent)
			}
			return true, nil
		}
		w.start()
		w.say("max", "one")
		w.say("max", "two")
		w.wait(time.Minute)
		w.expect("max", "re: one", "re: two")
		w.expect("olga", "may not have been delivered")
	})
}

func TestRepliesWaitForABrokenBridge(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		w.platform.intake.Report(bridges.Status{State: bridges.Broken, Detail: "logged out"})
		w.say("max", "hello")
		w.wait(100 * time.Hour)
		w.expect("max")
		w.platform.intake.Report(bridges.Status{State: bridges.Connected})
		w.wait(0)
		w.expect("max", "re: hello")
	})
}
