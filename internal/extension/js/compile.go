package js

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// Engine names the bytecode format. Bytecode of another engine must not be loaded.
func Engine() string { return "quickjs " + quickjs.Version() }

// Compile returns the bytecode of a module. The body sees module, exports and
// require, and its stack frames carry name. If async, it may use await, and is
// loaded as a promise. Its first line stays the first line.
//
// It calls the engine directly because [quickjs.VM.Compile] gives all code the
// same name, and an error could then not be traced to its extension.
func Compile(name, body string, async bool) ([]byte, error) {
	keyword := "function"
	if async {
		keyword = "async function"
	}
	script := "globalThis.__module = " + keyword + " (module, exports, require) {" + body + "\n}"

	tls := libc.NewTLS()
	defer tls.Close()
	runtime := lib.XJS_NewRuntime(tls)
	defer lib.XJS_FreeRuntime(tls, runtime)
	lib.XJS_SetMaxStackSize(tls, runtime, lib.MaxStackSlots)
	lib.XJS_SetStripInfo(tls, runtime, lib.MJS_STRIP_SOURCE)
	realm := lib.XJS_NewContext(tls, runtime)
	defer lib.XJS_FreeContext(tls, realm)

	both, err := libc.CString(script + "\x00" + name)
	if err != nil {
		return nil, err
	}
	defer libc.Xfree(tls, both)
	code := lib.XJS_Eval(tls, realm, both, lib.Tsize_t(len(script)), both+uintptr(len(script)+1), lib.MJS_EVAL_FLAG_COMPILE_ONLY)
	defer lib.XFreeValue(tls, realm, code)
	if lib.XJS_HasException(tls, realm) != 0 {
		return nil, exception(tls, realm)
	}

	const word = bits.UintSize / 8
	size := tls.Alloc(word)
	defer tls.Free(word)
	bytecode := lib.XJS_WriteObject(tls, realm, size, code, lib.MJS_WRITE_OBJ_BYTECODE)
	if bytecode == 0 {
		return nil, exception(tls, realm)
	}
	defer lib.Xjs_free(tls, realm, bytecode)
	var length [8]byte
	copy(length[:], libc.GoBytes(size, word))
	return append([]byte(nil), libc.GoBytes(bytecode, int(binary.NativeEndian.Uint64(length[:])))...), nil
}

func exception(tls *libc.TLS, realm uintptr) error {
	thrown := lib.XJS_GetException(tls, realm)
	defer lib.XFreeValue(tls, realm, thrown)
	message := lib.XJS_ToCStringLen2(tls, realm, 0, thrown, 0)
	defer lib.XJS_FreeCString(tls, realm, message)
	return errors.New(libc.GoString(message))
}
