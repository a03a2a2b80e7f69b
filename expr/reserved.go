package expr

import (
	"errors"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"
)

// CheckFunctionName returns an error if expressions cannot call a user's function by that
// name, or if it is reserved for a built-in function.
func CheckFunctionName(name string) error {
	if slices.Contains(strings.Fields(reservedNames), name) {
		return errors.New("a built-in function has that name")
	}
	if tree, err := syntax.ParseExpr(name + "(x)"); err != nil || tree.Kind != syntax.Call || tree.Text != name || syntax.IsOperator(name) {
		return errors.New("its name must be a plain word that is not part of SQL's syntax")
	}
	return nil
}

// reservedNames are the scalar and aggregate functions of the first release, on which syntax and
// planners may count. The list never grows: a later built-in gives way to a user's function of
// its name, so that adding one breaks no program.
const reservedNames = `
	abs acos any_value apply approx_count_distinct approx_quantile arg_max arg_min array_agg array_append array_cat array_concat
	array_contains array_distinct array_extract array_filter array_has array_has_all array_has_any array_length array_position
	array_prepend array_reverse array_reverse_sort array_slice array_sort array_to_string array_transform array_unique ascii asin
	atan atan2 avg base64 bit_count bool_and bool_or cbrt ceil ceiling century changed char_length character_length chr coalesce
	concat concat_ws contains cos cosh count count_if current_date current_timestamp date_add date_diff date_part date_sub date_trunc
	datediff datepart datesub datetrunc day dayname dayofmonth dayofweek dayofyear decade decode degrees delta dow doy editdist3
	encode ends_with epoch epoch_ms epoch_ns epoch_us error event_time ewma exp filter first flatten floor format from_base64
	from_hex gcd generate_series greatest greatest_common_divisor hash hex hour if ifnull instr isfinite isinf isnan isodow isoyear
	json json_array json_array_length json_exists json_extract json_extract_path json_extract_path_text json_extract_string json_keys
	json_object json_quote json_type json_valid lag last last_day last_known lcase lcm least least_common_multiple left len length
	levenshtein list list_append list_apply list_avg list_cat list_concat list_contains list_count list_distinct list_element
	list_extract list_filter list_has list_has_all list_has_any list_indexof list_max list_median list_min list_pack list_position
	list_prepend list_reverse list_reverse_sort list_slice list_sort list_sum list_transform list_unique list_value ln log log10 log2
	lower lpad ltrim make_date make_timestamp make_timestamp_ns make_timestamptz max max_by md5 mean median microsecond millennium
	millisecond min min_by minute mod month monthname now nullif octet_length ord pi pow power prefix printf quantile_cont
	quantile_disc quarter radians range regexp_escape regexp_extract regexp_extract_all regexp_full_match regexp_matches
	regexp_replace regexp_split_to_array repeat replace reverse right round round_even roundbankers row_number rpad rtrim running_avg
	running_count running_max running_min running_sum second sha1 sha256 sign sin sinh split split_part sqrt starts_with stddev
	stddev_pop stddev_samp str_split str_split_regex strftime string_agg string_split string_split_regex string_to_array strlen
	strpos strptime struct_extract substr substring suffix sum tan tanh time_bucket timezone to_base64 to_centuries to_days
	to_decades to_hex to_hours to_json to_microseconds to_millennia to_milliseconds to_minutes to_months to_quarters to_seconds
	to_timestamp to_weeks to_years today translate trim trunc try try_strptime typeof ucase unhex unicode upper url_decode url_encode
	var_pop var_samp variance week weekday weekofyear xor year yearweek`
