import ctypes

from given import callback_ids, library

cupti = ctypes.CDLL(library)
for domain, number in callback_ids:
    name = ctypes.c_char_p(b"-")
    cupti.cuptiGetCallbackName(domain, number, ctypes.byref(name))
    print((name.value or b"-").decode())
