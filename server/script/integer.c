#include "script/integer.h"

#include <openssl/bn.h>
#include <openssl/crypto.h>

// Conversion to and from digits takes quadratic time.
enum { MAX_DIGITS = 100000 };

static bool divide(BIGNUM *result, int operation, const BIGNUM *a, const BIGNUM *b, BN_CTX *work) {
    BIGNUM *other = BN_CTX_get(work);
    if (other == nullptr || BN_is_zero(b)) return false;
    if (operation == '/') return BN_div(result, other, a, b, work) && BN_is_zero(other);
    if (!BN_div(other, result, a, b, work)) return false;
    bool wrong_sign = !BN_is_zero(result) && BN_is_negative(result) != BN_is_negative(b);
    return !wrong_sign || BN_add(result, result, b);
}

static bool apply(BIGNUM *result, int operation, const BIGNUM *a, const BIGNUM *b, BN_CTX *work) {
    if (operation == '+') return BN_add(result, a, b);
    if (operation == '-') return BN_sub(result, a, b);
    return operation == '*' ? BN_mul(result, a, b, work) : divide(result, operation, a, b, work);
}

bool integer_compute(buffer *out, int operation, const char *left, const char *right) {
    BN_CTX *work = strlen(left) + strlen(right) <= MAX_DIGITS ? BN_CTX_new() : nullptr;
    if (work == nullptr) return false;
    BN_CTX_start(work);
    BIGNUM *a = BN_CTX_get(work);
    BIGNUM *b = BN_CTX_get(work);
    BIGNUM *result = BN_CTX_get(work);
    bool computed = result != nullptr && BN_dec2bn(&a, left) && BN_dec2bn(&b, right) &&
                    apply(result, operation, a, b, work);
    char *digits = computed ? BN_bn2dec(result) : nullptr;
    BN_CTX_end(work);
    BN_CTX_free(work);
    if (digits == nullptr) return false;
    out->length = 0;
    buffer_append_text(out, digits);
    OPENSSL_free(digits);
    return true;
}
