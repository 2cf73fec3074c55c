// The fixture of test/matrix/contract.js, and the checks of test/matrix/features.js, on the Go SDK.
//
//	peer server <revision>
//	peer client <url> <revision> <feature>...
package main

import (
	"log"
	"os"
)

const (
	modern = "2026-07-28"
	note   = "fixture://note"
	root   = "file:///workspace/project"
)

func main() {
	var err error
	if os.Args[1] == "server" {
		err = serve(os.Args[2])
	} else {
		err = check(os.Args[2], os.Args[3], os.Args[4:])
	}
	if err != nil {
		log.Fatal(err)
	}
}
