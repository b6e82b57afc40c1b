// Gpucheck tests package gpu on a real device: the whole suite, every float32 into
// every format, cuBLAS against the error bound, and each speed beside its aim.
//
// It exits with 0 if all is right, 1 if not, and 2 for bad flags. A missed aim
// for speed is reported, and is no failure.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/check"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/gpu/internal/tensor"
)

type checker struct {
	options gpu.Options
	sweeps  []check.Case
	isQuick bool
	python  string

	mu       sync.Mutex
	failures int
}

func main() {
	c := &checker{}
	flag.Func("backend", "`name` of the back end: auto, cuda or opencl", c.setBackend)
	index := flag.Uint("index", 0, "which of the back end's devices")
	flag.BoolVar(&c.isQuick, "quick", false, "use small sizes, and no sweep unless -sweep is given")
	flag.StringVar(&c.python, "python", "python3", "a `program` that has PyTorch, to time beside")
	c.sweeps = check.Sweeps()
	hasSweeps := false
	flag.Func("sweep", "`regexp` of the 2^32 sweeps to run, such as E4M3FN/ToZero/true, or none (default all)",
		func(pattern string) error {
			hasSweeps = true
			return c.setSweeps(pattern)
		})
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	c.options.Index = int(min(*index, 1<<20))
	if c.isQuick && !hasSweeps {
		c.sweeps = nil
	}
	if err := c.run(); err != nil {
		fmt.Fprintln(os.Stderr, "gpucheck:", err)
		os.Exit(1)
	}
	fmt.Println("\nPASS")
}

func (c *checker) setBackend(name string) error {
	for _, c.options.Backend = range []gpu.Backend{gpu.Auto, gpu.CUDA, gpu.OpenCL} {
		if strings.EqualFold(name, c.options.Backend.String()) {
			return nil
		}
	}
	return errors.New("there is no such back end")
}

func (c *checker) setSweeps(pattern string) error {
	wanted, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		return err
	}
	c.sweeps = slices.DeleteFunc(check.Sweeps(), func(s check.Case) bool { return !wanted.MatchString(s.Name) })
	if len(c.sweeps) == 0 && pattern != "none" {
		return errors.New("it matches no sweep")
	}
	return nil
}

func (c *checker) run() (err error) {
	d, err := gpu.Open(c.options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	info := d.Info()
	fmt.Printf("%s through %v, %d MiB; %s; PTX %.6x\n", info.Name, info.Backend, info.Memory>>20,
		runtime.Version(), sha256.Sum256([]byte(kernels.PTX+tensor.PTX)))
	bare, err := openBare(info)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bare.close()) }()

	own, err := c.openWithoutBLAS()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, own.Close()) }()
	c.checkTensorCores(own)
	c.runAll("The library's kernels", own, check.Cases, 1, false)
	if bare.hasBLAS {
		c.runAll("cuBLAS", d, check.Products, 1, true)
	} else if info.Backend == gpu.CUDA {
		fmt.Println("\ncuBLAS did not load, so it is not tested. HALF_CUBLAS may give its path.")
	}
	if err := c.measure(d, own, bare); err != nil {
		return err
	}
	c.runAll("Every float32", d, c.sweeps, runtime.GOMAXPROCS(0), false)
	if c.failures > 0 {
		return fmt.Errorf("checks that failed: %d", c.failures)
	}
	return nil
}

// checkTensorCores fails where Open has quietly gone without a kernel.
func (c *checker) checkTensorCores(d *gpu.Device) {
	switch err := d.TensorCores(); {
	case err == nil:
		fmt.Println("Tensor cores are in use.")
	case errors.Is(err, errors.ErrUnsupported):
		fmt.Println(err)
	default:
		c.failures++
		fmt.Println("FAIL:", err)
	}
}

func (c *checker) openWithoutBLAS() (*gpu.Device, error) {
	if err := os.Setenv("HALF_CUBLAS", "off"); err != nil {
		return nil, err
	}
	return gpu.Open(c.options)
}

// runAll does not hold cuBLAS to the bound, which NVIDIA does not promise.
func (c *checker) runAll(title string, d *gpu.Device, cases []check.Case, workers int, isBLAS bool) {
	if len(cases) > 0 {
		fmt.Printf("\n%s\n", title)
	}
	effort := check.Thorough
	if c.isQuick {
		effort = check.Brief
	}
	var all sync.WaitGroup
	turns := make(chan bool, workers)
	for _, one := range cases {
		turns <- true
		all.Go(func() {
			defer func() { <-turns }()
			start, verdict := time.Now(), "ok"
			err := one.Run(d, effort)
			c.mu.Lock()
			defer c.mu.Unlock()
			if isBLAS && errors.Is(err, check.ErrOutsideBound) {
				verdict = "note: " + err.Error()
			} else if err != nil {
				c.failures, verdict = c.failures+1, "FAIL: "+err.Error()
			}
			fmt.Printf("  %-34s %6.1f s  %s\n", one.Name, time.Since(start).Seconds(), verdict)
		})
	}
	all.Wait()
}
