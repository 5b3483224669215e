package foreign

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

const (
	optionDriver  = "driver"
	packagePrefix = "adbc_driver_"
)

// ErrNoCgo is the error for any driver in a program that cannot load one.
var ErrNoCgo = errs.New(errs.Unsupported, "an ADBC driver needs cgo, and this program was built with CGO_ENABLED=0")

// plainName matches a driver's name in which the driver manager can see no path, file or URI.
var plainName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)

// Open opens a database through a driver that the program names: by its library's path, its manifest, or its name.
func Open(driver string, options map[string]string) (adbc.Database, error) {
	all := map[string]string{}
	maps.Copy(all, options)
	all[optionDriver] = driver
	db, err := load(all)
	if e, ok := errors.AsType[adbc.Error](err); ok && e.Code == adbc.StatusNotFound && plainName.MatchString(driver) {
		if path := installed(driver, nil); path != "" {
			return Open(path, options)
		}
	}
	return db, err
}

// driverForSQL returns what Open may be given for a driver that SQL names. The name itself will not do, since the
// driver manager would go on to load any library of the system that has it.
func driverForSQL(name string, driverPath []string) (string, error) {
	if !plainName.MatchString(name) {
		return "", errs.New(errs.Denied, "DRIVER takes the name of an installed driver, such as sqlite, and no path: "+
			"put its directory in ursus.attach.driver_path, or its manifest in ADBC_DRIVER_PATH")
	}
	path := installed(name, driverPath)
	if path == "" {
		return "", errs.New(errs.NotFound, "the ADBC driver %q is not installed: pip can install it into the active "+
			"environment, or ADBC_DRIVER_PATH can name the directory of %s.toml", name, name)
	}
	return path, nil
}

// checkSQLOption refuses an option by which SQL might steer the driver manager, or have a driver load a library.
func checkSQLOption(key string) error {
	isDrivers := strings.HasPrefix(key, "adbc.") && !strings.Contains(key, "extension")
	if isDrivers || slices.Contains([]string{adbc.OptionKeyUsername, adbc.OptionKeyPassword}, key) {
		return nil
	}
	return errs.New(errs.Denied, "SQL may give a driver USERNAME, PASSWORD and its options that start with adbc., "+
		"but none that loads a library, and not %q", key)
}

// installed returns the manifest or the library of a driver with a plain name, or "". A wheel brings no manifest.
func installed(name string, driverPath []string) string {
	pkg := packagePrefix + strings.TrimPrefix(name, packagePrefix)
	files := []string{name + ".toml", filepath.Join(pkg, "lib"+pkg+".so"), libraryFile(pkg)}
	for _, dir := range slices.Concat(driverPath, standardDirectories()) {
		for _, file := range files {
			path, err := filepath.Abs(filepath.Join(dir, file))
			if dir == "" || err != nil {
				continue
			}
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return ""
}

func libraryFile(pkg string) string {
	switch runtime.GOOS {
	case "darwin":
		return "lib" + pkg + ".dylib"
	case "windows":
		return pkg + ".dll"
	}
	return "lib" + pkg + ".so"
}

// standardDirectories lists where the driver manager, pip, conda and the system keep drivers.
func standardDirectories() []string {
	dirs := filepath.SplitList(os.Getenv("ADBC_DRIVER_PATH"))
	for _, env := range []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX"), programPrefix()} {
		if env == "" {
			continue
		}
		packages, _ := filepath.Glob(filepath.Join(env, "lib", "python*", "site-packages"))
		dirs = slices.Concat(dirs, packages, []string{filepath.Join(env, "etc/adbc/drivers"), filepath.Join(env, "lib")})
	}
	if config, err := os.UserConfigDir(); err == nil {
		dirs = append(dirs, filepath.Join(config, "adbc", "drivers"))
	}
	return append(dirs, "/etc/adbc/drivers", "/usr/local/lib", "/usr/lib")
}

// programPrefix returns the environment in whose bin directory the running program is, or "". A scheduler starts the
// command that pip installed by its full path, without activating that environment.
func programPrefix() string {
	program, err := os.Executable()
	if err != nil {
		return ""
	}
	dir := filepath.Dir(program)
	if filepath.Base(dir) != "bin" {
		return ""
	}
	return filepath.Dir(dir)
}
