#include "collector/stacks/python/api.h"

#include <dlfcn.h>

struct python_api python_api;

static void *find(const char *name, bool *has_all) {
    void *symbol = dlsym(RTLD_DEFAULT, name);
    *has_all = *has_all && symbol;
    return symbol;
}

bool python_api_init(void) {
    bool has_all = true;
    python_api.add_pending_call = find("Py_AddPendingCall", &has_all);
    python_api.import_module = find("PyImport_ImportModuleLevel", &has_all);
    python_api.modules = find("PyImport_GetModuleDict", &has_all);
    python_api.dict_item = find("PyDict_GetItemString", &has_all);
    python_api.new_function = find("PyCFunction_NewEx", &has_all);
    python_api.call_method = find("PyObject_CallMethod", &has_all);
    python_api.compile = find("Py_CompileString", &has_all);
    python_api.evaluate = find("PyEval_EvalCode", &has_all);
    python_api.build_value = find("Py_BuildValue", &has_all);
    python_api.release = find("Py_DecRef", &has_all);
    python_api.error_matches = find("PyErr_ExceptionMatches", &has_all);
    python_api.clear_error = find("PyErr_Clear", &has_all);
    python_api.ordinary_exception = (void **)find("PyExc_Exception", &has_all);
    python_api.memory_error = (void **)find("PyExc_MemoryError", &has_all);
    python_api.attribute = find("PyObject_GetAttrString", &has_all);
    python_api.as_number = find("PyLong_AsLongLong", &has_all);
    python_api.handled_error = find("PyErr_GetExcInfo", &has_all);
    python_api.is_kind_of_error = find("PyErr_GivenExceptionMatches", &has_all);
    python_api.allocate = find("PyType_GenericAlloc", &has_all);
    python_api.type_modified = find("PyType_Modified", &has_all);
    python_api.thread_state = find("PyThreadState_Get", &has_all);
    python_api.call_with_tuple = find("_PyObject_MakeTpCall", &(bool){true});
    return has_all;
}

bool python_api_clear_error(void) {
    bool is_ordinary = python_api.error_matches(*python_api.ordinary_exception);
    if (is_ordinary)
        python_api.clear_error();
    return is_ordinary;
}
