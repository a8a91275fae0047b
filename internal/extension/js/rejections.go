package js

import (
	"reflect"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// trackRejections tells the runtime of promises that are rejected with no
// handler, whose errors would otherwise vanish. The engine has a hook for this
// that [quickjs.VM] does not offer, so its handle is read from there.
func trackRejections(engine *quickjs.VM) {
	runtime := uintptr(reflect.ValueOf(engine).Elem().FieldByName("runtime").Elem().FieldByName("cRuntime").Uint())
	hook := onRejection
	tls := libc.NewTLS()
	defer tls.Close()
	lib.XJS_SetHostPromiseRejectionTracker(tls, runtime, *(*uintptr)(unsafe.Pointer(&hook)), 0)
}

// onRejection assigns the promise to one of two globals, which bridge.ts defines as setters.
func onRejection(tls *libc.TLS, realm uintptr, promise, _ lib.TJSValue, handled int32, _ uintptr) {
	setter := "__rejected"
	if handled != 0 {
		setter = "__handled"
	}
	name, err := libc.CString(setter)
	if err != nil {
		return
	}
	defer libc.Xfree(tls, name)
	global := lib.XJS_GetGlobalObject(tls, realm)
	defer lib.XFreeValue(tls, realm, global)
	if lib.XJS_SetPropertyStr(tls, realm, global, name, lib.XDupValue(tls, realm, promise)) < 0 {
		lib.XFreeValue(tls, realm, lib.XJS_GetException(tls, realm)) // out of time or memory, which the loop finds out
	}
}
