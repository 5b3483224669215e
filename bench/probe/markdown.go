package main

import (
	"fmt"
	"strings"
	"time"
)

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// printHead starts a table under a heading.
func printHead(title string, cells ...string) {
	fmt.Printf("### %s\n\n", title)
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func mb(n int64) string { return fmt.Sprintf("%.2f", float64(n)/1e6) }

func ms(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1e3) }

func ratio(a, b time.Duration) string { return fmt.Sprintf("%.2f", a.Seconds()/b.Seconds()) }
