#include "verify/tree.h"

static gboolean check_available(ThriftTransport *transport, glong size, GError **error) {
    const CursorTransport *self = (CursorTransport *)transport;
    if (self->position <= self->source->size &&
        (uint64_t)size <= self->source->size - self->position)
        return TRUE;
    g_set_error(error, THRIFT_TRANSPORT_ERROR, THRIFT_TRANSPORT_ERROR_RECEIVE,
                "it runs past the end of the file");
    return FALSE;
}

static gboolean move_window(CursorTransport *self, GError **error) {
    const pcow_source *source = self->source;
    const size_t size = MIN(sizeof self->window, source->size - self->position);
    pcow_error cause = {0};
    self->window_size = 0;
    if (source->read(source->context, self->position, size, self->window, &cause) != PCOW_OK) {
        g_set_error_literal(error, THRIFT_TRANSPORT_ERROR, THRIFT_TRANSPORT_ERROR_RECEIVE,
                            cause.message);
        return FALSE;
    }
    self->window_start = self->position;
    self->window_size = size;
    return TRUE;
}

static gint32 read_all(ThriftTransport *transport, gpointer out, guint32 size, GError **error) {
    CursorTransport *self = (CursorTransport *)transport;
    if (!check_available(transport, size, error))
        return -1;
    for (size_t done = 0; done < size;) {
        if (self->position - self->window_start >= self->window_size && !move_window(self, error))
            return -1;
        const size_t start = self->position - self->window_start;
        const size_t part = MIN(size - done, self->window_size - start);
        memcpy((uint8_t *)out + done, self->window + start, part);
        done += part;
        self->position += part;
    }
    return (gint32)size;
}

static void set_methods(gpointer class, gpointer data) {
    (void)data;
    ThriftTransportClass *methods = class;
    methods->read = read_all;
    methods->read_all = read_all;
    methods->checkReadBytesAvailable = check_available;
}

CursorTransport *cursor_transport_new(const pcow_source *source) {
    static GType type;
    if (!type)
        type = g_type_register_static_simple(THRIFT_TYPE_TRANSPORT, "CursorTransport",
                                             sizeof(ThriftTransportClass), set_methods,
                                             sizeof(CursorTransport), NULL, 0);
    CursorTransport *transport = g_object_new(type, NULL);
    transport->source = source;
    return transport;
}
