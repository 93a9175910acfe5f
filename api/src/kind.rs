//! What a parameter can be, and what that is in C, in an ABI crate and in a handler.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A number or handle, passed by value or through a pointer.
    Value,
    /// A `void *` that, as an output, really points to a pointer.
    Pointer,
    Buffer,
    String,
    Status,
    /// An array for which `MPI_UNWEIGHTED` may stand.
    Weights,
    /// Its wire type wraps it in a closure, together with the call's `extra_state`.
    Callback,
    /// Handlers never see it.
    Hidden,
}

#[derive(Debug)]
pub struct Kind {
    pub name: &'static str,
    pub shape: Shape,
    /// The C type in the plain form and in the `_c` form.
    pub c: [&'static str; 2],
    /// The same two as Rust types. Those that differ between ABIs are in each ABI crate's module `c`.
    pub wire: [&'static str; 2],
    /// What a handler gets.
    pub neutral: &'static str,
}

impl Kind {
    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    pub fn is_wider_in_large_form(&self) -> bool {
        self.c[0] != self.c[1]
    }
}

type Text = &'static str;

const fn plain(name: Text, shape: Shape, c: Text, wire: Text, neutral: Text) -> Kind {
    Kind { name, shape, c: [c, c], wire: [wire, wire], neutral }
}

const fn value(name: Text, c: Text, wire: Text, neutral: Text) -> Kind {
    plain(name, Shape::Value, c, wire, neutral)
}

/// An `int` whose special values each ABI chooses. Handlers see the standard ABI's.
const fn coded(name: Text, wire: Text) -> Kind {
    value(name, "int", wire, "i32")
}

const fn widening(name: Text, c: [Text; 2], wire: [Text; 2]) -> Kind {
    Kind { name, shape: Shape::Value, c, wire, neutral: "i64" }
}

const fn callback(name: Text, c: Text, wire: Text, neutral: Text) -> Kind {
    plain(name, Shape::Callback, c, wire, neutral)
}

const DELETING: Text = "Option<DeleteCallback>";

static KINDS: &[Kind] = &[
    value("int", "int", "i32", "i32"),
    value("length", "int", "i32", "i32"),
    value("ndims", "int", "i32", "i32"),
    value("index", "int", "i32", "i32"),
    value("logical", "int", "i32", "bool"),
    value("double", "double", "f64", "f64"),
    value("aint", "MPI_Aint", "i64", "i64"),
    value("offset", "MPI_Offset", "i64", "i64"),
    value("view_displacement", "MPI_Offset", "c::ViewDisplacement", "i64"),
    value("large", "MPI_Count", "i64", "i64"),
    value("range", "int", "[i32; 3]", "[i32; 3]"),
    value("argument", "char *", "Argument", "Option<CString>"),
    value("arguments", "char **", "ArgumentList", "Vec<CString>"),
    widening("count", ["int", "MPI_Count"], ["i32", "i64"]),
    widening("displacement", ["int", "MPI_Aint"], ["i32", "i64"]),
    widening("extent", ["MPI_Aint", "MPI_Count"], ["i64", "i64"]),
    coded("amode", "c::AccessMode"),
    coded("assert", "c::Assertions"),
    coded("color", "c::Color"),
    coded("combiner", "c::Combiner"),
    coded("comparison", "c::Comparison"),
    coded("darg", "c::DistributionArgument"),
    coded("distribution", "c::Distribution"),
    coded("error_code", "c::ErrorCode"),
    coded("keyval", "c::Keyval"),
    coded("lock_type", "c::LockType"),
    coded("order", "c::Order"),
    coded("rank", "c::Rank"),
    coded("split_type", "c::SplitType"),
    coded("tag", "c::Tag"),
    coded("thread_level", "c::ThreadLevel"),
    coded("topology", "c::Topology"),
    coded("typeclass", "c::Typeclass"),
    coded("whence", "c::Whence"),
    value("comm", "MPI_Comm", "c::Comm", "CommHandle"),
    value("datatype", "MPI_Datatype", "c::Datatype", "DatatypeHandle"),
    value("errhandler", "MPI_Errhandler", "c::Errhandler", "ErrhandlerHandle"),
    value("file", "MPI_File", "c::File", "FileHandle"),
    value("group", "MPI_Group", "c::Group", "GroupHandle"),
    value("info", "MPI_Info", "c::Info", "InfoHandle"),
    value("message", "MPI_Message", "c::Message", "MessageHandle"),
    value("op", "MPI_Op", "c::Op", "OpHandle"),
    value("request", "MPI_Request", "c::Request", "RequestHandle"),
    value("session", "MPI_Session", "c::Session", "SessionHandle"),
    value("window", "MPI_Win", "c::Window", "WindowHandle"),
    value("fint", "MPI_Fint", "c::Fint", "Handle<K>"),
    value("t_cb_safety", "MPI_T_cb_safety", "c::ToolConstant", "Option<Safety>"),
    value("t_source_order", "MPI_T_source_order", "c::ToolConstant", "SourceOrder"),
    value("t_verbosity", "int", "c::ToolConstant", "Verbosity"),
    value("t_bind", "int", "c::ToolConstant", "Binding"),
    value("t_scope", "int", "c::ToolConstant", "Scope"),
    value("t_pvar_class", "int", "c::ToolConstant", "Option<VariableClass>"),
    value("t_cvar_handle", "MPI_T_cvar_handle", "usize", "usize"),
    value("t_enum", "MPI_T_enum", "usize", "usize"),
    value("t_event_instance", "MPI_T_event_instance", "usize", "usize"),
    value("t_event_registration", "MPI_T_event_registration", "usize", "usize"),
    value("t_pvar_handle", "MPI_T_pvar_handle", "c::PvarHandle", "Selected"),
    value("t_pvar_session", "MPI_T_pvar_session", "usize", "usize"),
    plain("attribute", Shape::Pointer, "void *", "*mut c_void", "*mut c_void"),
    plain("address", Shape::Pointer, "void *", "c::Address", "Address"),
    plain("buffer", Shape::Buffer, "void *", "c::Address", "Address"),
    plain("string", Shape::String, "char *", "*mut c_char", "&CStr"),
    // Only the root's counts, so others may pass null.
    plain("root_string", Shape::String, "char *", "*mut c_char", "Option<&CStr>"),
    plain("status", Shape::Status, "MPI_Status", "c::Status", "Status"),
    // Both older ABIs lay a status out alike in all three bindings.
    plain("f_status", Shape::Status, "MPI_Fint", "c::Status", "Status"),
    plain("f08_status", Shape::Status, "MPI_F08_status", "c::Status", "Status"),
    plain("weight", Shape::Weights, "int", "i32", "i32"),
    plain("argc", Shape::Hidden, "int *", "*mut c_void", ""),
    plain("argv", Shape::Hidden, "char ***", "*mut c_void", ""),
    plain("extra_state", Shape::Hidden, "void *", "*mut c_void", ""),
    plain("varargs", Shape::Hidden, "...", "", ""),
    Kind {
        name: "user_fn",
        shape: Shape::Callback,
        c: ["MPI_User_function *", "MPI_User_function_c *"],
        wire: ["c::UserFn<i32>", "c::UserFn<i64>"],
        neutral: "UserFunction",
    },
    Kind {
        name: "datarep_conversion_fn",
        shape: Shape::Callback,
        c: ["MPI_Datarep_conversion_function *", "MPI_Datarep_conversion_function_c *"],
        wire: ["c::ConversionFn<i32>", "c::ConversionFn<i64>"],
        neutral: "ConversionCallback",
    },
    callback("datarep_extent_fn", "MPI_Datarep_extent_function *", "c::ExtentFn", "ExtentCallback"),
    callback("copy_fn", "MPI_Copy_function *", "c::CopyFn<c::Comm>", "Copying"),
    callback("comm_copy_attr_fn", "MPI_Comm_copy_attr_function *", "c::CopyFn<c::Comm>", "Copying"),
    callback("type_copy_attr_fn", "MPI_Type_copy_attr_function *", "c::CopyFn<c::Datatype>", "Copying"),
    callback("win_copy_attr_fn", "MPI_Win_copy_attr_function *", "c::CopyFn<c::Window>", "Copying"),
    callback("delete_fn", "MPI_Delete_function *", "c::DeleteFn<c::Comm>", DELETING),
    callback("comm_delete_attr_fn", "MPI_Comm_delete_attr_function *", "c::DeleteFn<c::Comm>", DELETING),
    callback("type_delete_attr_fn", "MPI_Type_delete_attr_function *", "c::DeleteFn<c::Datatype>", DELETING),
    callback("win_delete_attr_fn", "MPI_Win_delete_attr_function *", "c::DeleteFn<c::Window>", DELETING),
    callback("comm_errhandler_fn", "MPI_Comm_errhandler_function *", "c::ErrhandlerFn<c::Comm>", "ErrorCallback"),
    callback("file_errhandler_fn", "MPI_File_errhandler_function *", "c::ErrhandlerFn<c::File>", "ErrorCallback"),
    callback(
        "session_errhandler_fn",
        "MPI_Session_errhandler_function *",
        "c::ErrhandlerFn<c::Session>",
        "ErrorCallback",
    ),
    callback("win_errhandler_fn", "MPI_Win_errhandler_function *", "c::ErrhandlerFn<c::Window>", "ErrorCallback"),
    callback("grequest_query_fn", "MPI_Grequest_query_function *", "c::QueryFn", "QueryCallback"),
    callback("grequest_free_fn", "MPI_Grequest_free_function *", "c::FreeFn", "FreeCallback"),
    callback("grequest_cancel_fn", "MPI_Grequest_cancel_function *", "c::CancelFn", "CancelCallback"),
    callback("t_event_cb_fn", "MPI_T_event_cb_function *", "c::EventFn", "Option<EventCallback>"),
    callback("t_event_dropped_cb_fn", "MPI_T_event_dropped_cb_function *", "c::DroppedFn", "Option<DroppedCallback>"),
    callback("t_event_free_cb_fn", "MPI_T_event_free_cb_function *", "c::EventFreeFn", "EventFreeCallback"),
];
