// Drift lists what has changed in OpenHands' SDK since the pinned commit, by subsystem:
//
//	go run ./compat/drift CHECKOUT COMMIT
//
// It exits with 1 if the manifest does not cover that commit's files and routes.
package main

import (
	"fmt"
	"log"
	"os"

	"paws/compat"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: go run ./compat/drift CHECKOUT COMMIT")
	}
	manifest, err := compat.Pinned()
	if err != nil {
		log.Fatal(err)
	}
	drift, err := manifest.Compare(compat.Checkout(os.Args[1]), os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(drift)
	if drift.Undecided() > 0 {
		os.Exit(1)
	}
}
