// SPDX-License-Identifier: GPL-2.0
package main

import "os"

//go:noinline
func divide(label string, a, b int, scale float64) (int, string, float64) {
	return a / b, label[1:], scale
}

func main() {
	quotient, _, _ := divide("share", 85, 2, 0.5)
	os.Exit(quotient - 42)
}
